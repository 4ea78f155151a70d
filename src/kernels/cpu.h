// The processor: which vector instructions run, and in which floating-point mode.
#pragma once

#include <cstdint>
#include <vector>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace weft::kernels {

struct Target {
  const char* name;
  int64_t highway;                // Its bit among Highway's targets.
  bool has_dot_products = false;  // Of 8-bit numbers, in one instruction.
};

// Those that this CPU has and the build holds, best first.
std::vector<Target> SupportedTargets();

// The best, unless the environment variable WEFT_TARGET names another. Only tests change it.
Target& ChosenTarget();

// Starts to take a cache line over from the core that has it. On x86 the builtin would only read
// it.
inline void PrefetchForWriting(const float* address) {
#if defined(__x86_64__)
  asm("prefetchw %0" : : "m"(*address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// For a turn of a loop that waits on another core.
inline void Pause() {
#if defined(__x86_64__)
  _mm_pause();
#else
  asm volatile("yield");
#endif
}

// Flushes denormals to zero while it lives. A decaying state reaches them, and they are slow.
class FlushDenormals {
 public:
  FlushDenormals() { SetMode(kMode | (callers_mode_ & kRaisedFlags)); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { SetMode(callers_mode_); }

 private:
  // kMode also rounds to nearest and traps nothing, whatever the caller has set.
#if defined(__x86_64__)
  static constexpr uint64_t kMode = 0x9FC0;
  static constexpr uint64_t kRaisedFlags = 0x3F;  // Changing one stalls an Intel core for 60 ns.
  static uint64_t Mode() { return _mm_getcsr(); }
  static void SetMode(uint64_t mode) { _mm_setcsr(mode); }
#else
  static constexpr uint64_t kMode = 1 << 24;
  static constexpr uint64_t kRaisedFlags = 0;
  static uint64_t Mode() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void SetMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  uint64_t callers_mode_ = Mode();
};

}  // namespace weft::kernels
