#include "kernels/window.h"

#include "kernels/elementwise.h"

namespace weft::kernels {
namespace {

// The taps of a window, from `first` up to `last`, that fall inside the image. Tap 0 is at
// `origin`.
struct Taps {
  Taps(const WindowAxis& axis, int64_t position) : origin(position * axis.stride - axis.before) {
    const auto reaching = [&](int64_t index) {
      const int64_t distance = std::max<int64_t>(index - origin, 0);
      return std::min<int64_t>(axis.dilation == 1 ? distance : DivideUp(distance, axis.dilation),
                               axis.size);
    };
    first = reaching(0);
    last = reaching(axis.input);
  }

  int64_t origin;
  int64_t first;
  int64_t last;
};

// Calls visit(image, y taps, x taps) for `count` output positions from `first`.
template <typename Visitor>
void ForEachPosition(const Window& window, const float* in, int64_t first, int64_t count,
                     const Visitor& visit) {
  const int64_t image_size = int64_t{window.y.input} * window.x.input * window.input_channels;
  while (count > 0) {
    const int64_t line = first / window.x.output;
    const int64_t start = first % window.x.output;
    const int64_t length = std::min(count, window.x.output - start);
    const float* image = in + line / window.y.output * image_size;
    const Taps y(window.y, line % window.y.output);
    for (int64_t x = start; x < start + length; ++x) visit(image, y, Taps(window.x, x));
    first += length;
    count -= length;
  }
}

void GatherPatches(const Window& window, const float* in, int64_t first, int count, float* patch) {
  const int64_t channels = window.input_channels;
  const int64_t line = window.x.size * channels;
  ForEachPosition(window, in, first, count, [&](const float* image, const Taps& y, const Taps& x) {
    if ((y.last - y.first) * (x.last - x.first) < window.area()) {
      std::fill_n(patch, window.y.size * line, 0.0F);
    }
    const int64_t run = window.x.dilation == 1 ? x.last - x.first : 1;
    for (int64_t i = y.first; i < y.last; ++i) {
      const int64_t row = (y.origin + i * window.y.dilation) * window.x.input + x.origin;
      for (int64_t j = x.first; j < x.last; j += run) {
        std::copy_n(image + (row + j * window.x.dilation) * channels, run * channels,
                    patch + i * line + j * channels);
      }
    }
    patch += window.y.size * line;
  });
}

int64_t PatchBytes(const Window& window, const Dense& dense) {
  const int64_t rows = std::min<int64_t>(window.positions(), kBlockRows);
  return RoundUp(rows * dense.matrix.columns * int64_t{sizeof(float)}, kAlignment);
}

}  // namespace

int64_t ConvolveScratchBytes(const Window& window, const Dense& dense, const Threads& threads) {
  return (PatchBytes(window, dense) + dense.BlockScratchBytes(window.positions())) *
         dense.WorkersFor(window.positions(), threads);
}

void Convolve(const Window& window, const Dense& dense, const float* in, float* out,
              std::byte* scratch, const Threads& threads) {
  const int64_t positions = window.positions();
  const int64_t patch_bytes = PatchBytes(window, dense);
  const int64_t worker_bytes = patch_bytes + dense.BlockScratchBytes(positions);
  ForEachBlock(positions, dense.WorkersFor(positions, threads), threads,
               [&](int worker, int64_t first, int count) {
                 std::byte* own = scratch + worker * worker_bytes;
                 auto* patches = reinterpret_cast<float*>(own);
                 GatherPatches(window, in, first, count, patches);
                 dense.RunBlock(patches, count, positions, out + first * window.output_channels,
                                own + patch_bytes);
               });
}

void Pool(const Window& window, bool average, Interval bounds, const float* in, float* out,
          const Threads& threads) {
  const BinaryKernel combine =
      FindKernel(average ? Binary::kAdd : Binary::kMaximum, Type::kFloat32);
  const BinaryKernel divide = FindKernel(Binary::kDivide, Type::kFloat32);
  const int64_t channels = window.input_channels;
  ForEachPosition(window, in, 0, window.positions(),
                  [&](const float* image, const Taps& y, const Taps& x) {
                    std::fill_n(out, channels, average ? 0 : -kInfinity);
                    for (int64_t i = y.first; i < y.last && !threads.cancelled(); ++i) {
                      const int64_t row = (y.origin + i) * window.x.input + x.origin;
                      for (int64_t j = x.first; j < x.last; ++j) {
                        combine({out}, {image + (row + j) * channels}, out, channels, {});
                      }
                    }
                    const auto divisor =
                        static_cast<float>(average ? (y.last - y.first) * (x.last - x.first) : 1);
                    divide({out}, {&divisor, 0}, out, channels, bounds);
                    out += channels;
                  });
}

}  // namespace weft::kernels
