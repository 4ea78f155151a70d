// Measures what one core can do at best, and times calls with no Python in between.
// It is built for this very CPU.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace {

#if defined(__AVX512BW__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

using Floats = float __attribute__((vector_size(kBytes)));
using Ints = int32_t __attribute__((vector_size(kBytes)));

// Independent sums, enough to hide any instruction's latency.
constexpr int kChains = 12;

// Makes the compiler forget what it knows of a value, at no cost.
template <class Vector>
void Obscure(Vector& value) {
#if defined(__x86_64__)
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

template <class Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
double BestSeconds(Work work) {
  double best = Seconds(work);
  for (int i = 0; i < 8; ++i) best = std::min(best, Seconds(work));
  return best;
}

template <class Vector, class MultiplyAdd>
double CallsPerSecond(MultiplyAdd multiply_add) {
  constexpr int kTurns = 1 << 20;
  return kTurns * kChains / BestSeconds([&] {
           Vector sums[kChains] = {}, factor = {};
           for (int turn = 0; turn < kTurns; ++turn) {
#pragma GCC unroll 16
             for (Vector& sum : sums) {
               Obscure(factor);
               sum = multiply_add(sum, factor);
               Obscure(sum);
             }
           }
         });
}

}  // namespace

extern "C" double float_products_per_second() {
  return kBytes / 4 * CallsPerSecond<Floats>([](Floats sum, Floats x) { return sum + x * x; });
}

// With exact sums, which rules out vpmaddubsw. Zero where the best instruction is not known here.
extern "C" double int8_products_per_second() {
#if defined(__AVX512VNNI__) && defined(__AVX512BW__)
  return kBytes *
         CallsPerSecond<__m512i>([](auto sum, auto x) { return _mm512_dpbusd_epi32(sum, x, x); });
#elif defined(__AVXVNNI__)
  return kBytes * CallsPerSecond<__m256i>(
                      [](auto sum, auto x) { return _mm256_dpbusd_avx_epi32(sum, x, x); });
#elif defined(__AVX2__)
  return 16 * CallsPerSecond<__m256i>(
                  [](auto sum, auto x) { return _mm256_add_epi32(sum, _mm256_madd_epi16(x, x)); });
#else
  return 0;
#endif
}

// Reads the same `size` bytes again and again, from whichever cache holds them.
extern "C" double read_bytes_per_second(int64_t size) {
  constexpr int kBlock = 8;
  const std::vector<Ints> data((size / kBytes / kBlock + 1) * kBlock, Ints{1});
  const int64_t bytes = data.size() * kBytes, passes = (64 << 20) / bytes + 1;
  return passes * bytes / BestSeconds([&] {
           for (int64_t pass = 0; pass < passes; ++pass) {
             for (size_t at = 0; at < data.size(); at += kBlock) {
#pragma GCC unroll 8
               for (int i = 0; i < kBlock; ++i) {
                 Ints value = data[at + i];
                 Obscure(value);
               }
             }
           }
         });
}

// Negative if a call fails.
extern "C" double seconds_per_call(int (*function)(void*), void* argument, int calls) {
  int status = 0;
  const double seconds = Seconds([&] {
    for (int i = 0; i < calls; ++i) status |= function(argument);
  });
  return status ? -1 : seconds / calls;
}
