#include "kernels/product.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/dot-inl.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::HWY_NAMESPACE {
namespace {

// A tile is some input rows by some strips, with a register for each sum. Eight or more sums keep
// two multipliers busy; these are the most strips for a tile of 1, 2, ... rows.
#if WEFT_AVX512 || WEFT_NEON
constexpr std::array kTileWidths = {8, 4, 4, 4, 4, 4};
#elif HWY_TARGET == HWY_AVX2
constexpr std::array kTileWidths = {8, 4, 3, 3};
#else
constexpr std::array kTileWidths = {4, 4};
#endif
constexpr int kMaxTileRows = kTileWidths.size();

// A format's arithmetic. Inputs come as 32-bit words: a float, or four bytes.
template <typename Stored>
struct FloatArithmetic {
  using Vector = Floats;
  static constexpr int kVectorBytes = kLanes * sizeof(Stored);

  static HWY_INLINE const std::byte* Row(const Matrix& /*matrix*/, const Product& p, int row) {
    return reinterpret_cast<const std::byte*>(p.in + row * p.in_stride);
  }
  static HWY_INLINE Floats Input(const std::byte* word) {
    return Splat(*reinterpret_cast<const float*>(word));
  }
  static HWY_INLINE Floats Weights(const std::byte* from) {
    const auto stored =
        hn::Load(hn::Rebind<Stored, FloatTag>(), reinterpret_cast<const Stored*>(from));
    if constexpr (std::is_same_v<Stored, float>) {
      return stored;
    } else {
      return hn::PromoteTo(kFloats, stored);
    }
  }
  static HWY_INLINE Floats Start(const float* add) { return LoadAll(add); }
  static HWY_INLINE Floats Add(Floats sum, Floats in, Floats weights) {
    return hn::MulAdd(in, weights, sum);
  }
  static HWY_INLINE Floats Finish(Floats sum, const Matrix& /*matrix*/, int /*column*/,
                                  const std::byte* /*row*/, const float* /*add*/) {
    return sum;
  }
  static HWY_INLINE void Stage(const Matrix& /*matrix*/, const Product& /*product*/) {}
};

template <typename Dot>
struct IntegerArithmetic : Dot {
  using Vector = Ints;
  using Byte = typename Dot::Input;
  static constexpr int kVectorBytes = kLanes * 4;
  static constexpr int32_t kLowest = std::numeric_limits<Byte>::min();

  // Follows a staged row's bytes.
  struct RowEncoding {
    float scale;
    int32_t zero_point;
  };

  static HWY_INLINE std::byte* Row(const Matrix& matrix, const Product& p, int row) {
    return p.scratch + row * matrix.staged_row_bytes();
  }
  static HWY_INLINE Ints Input(const std::byte* word) {
    int32_t bytes = 0;
    std::memcpy(&bytes, word, 4);
    return hn::Set(kInts, bytes);
  }
  static HWY_INLINE Ints Weights(const std::byte* from) {
    return hn::Load(kInts, reinterpret_cast<const int32_t*>(from));
  }
  static HWY_INLINE Ints Start(const float* /*add*/) { return hn::Zero(kInts); }
  static HWY_INLINE Floats Finish(Ints sum, const Matrix& matrix, int column, const std::byte* row,
                                  const float* add) {
    RowEncoding in{};
    std::memcpy(&in, row + matrix.staged_row_bytes() - sizeof(in), sizeof(in));
    const Ints offset =
        hn::Mul(hn::Load(kInts, matrix.sums + column), hn::Set(kInts, in.zero_point));
    const Floats scale = hn::Mul(LoadAll(matrix.scales + column), Splat(in.scale));
    return hn::MulAdd(hn::ConvertTo(kFloats, hn::Sub(sum, offset)), scale, LoadAll(add));
  }

  // Each row has a scale of its own, so that rows cannot affect each other.
  static HWY_INLINE void StageRow(const float* in, int count, const Encoding& grid, Byte* out,
                                  std::byte* encoding) {
    Floats inverse = Splat(1 / grid.scale);
    Floats zero_point = Splat(static_cast<float>(grid.zero_point - grid.lowest() + kLowest));
    float scale = grid.scale;
    if (grid.type == Type::kFloat32) {
      Floats low = Splat(0);
      Floats high = Splat(1e-30F);
      auto not_a_number = hn::FirstN(kFloats, 0);
      ForEachVector(count, [&](int64_t i, int lanes) HWY_ATTR {
        const Floats value = LoadSome(in + i, lanes);
        low = hn::Min(low, value);
        high = hn::Max(high, value);
        not_a_number = hn::Or(not_a_number, hn::IsNaN(value));
      });
      low = hn::MinOfLanes(kFloats, hn::Max(low, Splat(-1e37F)));
      const Floats range = hn::Sub(hn::MaxOfLanes(kFloats, hn::Min(high, Splat(1e37F))), low);
      inverse = hn::Div(Splat(255), range);
      zero_point = hn::Round(hn::NegMulAdd(low, inverse, Splat(kLowest)));
      scale = hn::AllFalse(kFloats, not_a_number) ? hn::GetLane(range) * (1.0F / 255) : NAN;
    }
    const hn::Rebind<Byte, FloatTag> bytes;
    ForEachVector(count, [&](int64_t i, int lanes) HWY_ATTR {
      const Floats q = hn::MulAdd(LoadSome(in + i, lanes), inverse, zero_point);
      hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::Min(q, Splat(255)))), bytes, out + i);
    });
    const RowEncoding result{scale, hn::GetLane(hn::NearestInt(zero_point))};
    std::memcpy(encoding, &result, sizeof(result));
  }

  static HWY_INLINE void Stage(const Matrix& matrix, const Product& p) {
    for (int row = 0; row < p.count; ++row) {
      StageRow(p.in + row * p.in_stride, matrix.columns, p.grid,
               reinterpret_cast<Byte*>(Row(matrix, p, row)),
               Row(matrix, p, row + 1) - sizeof(RowEncoding));
    }
  }
};

#define WEFT_UNROLL _Pragma("GCC unroll 16")

template <typename Arithmetic, int kRows, int kStrips>
void MultiplyTile(const Matrix& shared_matrix, const Product& shared, int row, int strip) {
  // Copies, which no store to the output can be feared to change.
  const Matrix matrix = shared_matrix;
  const Product p = shared;
  const int column = strip * kLanes;
  const float* add = p.add + row * p.add_stride + column;
  const std::byte* weights = matrix.data + strip * matrix.strip_bytes;

  const std::byte* in[kRows];
  typename Arithmetic::Vector sums[kRows][kStrips];
  WEFT_UNROLL for (int r = 0; r < kRows; ++r) {
    in[r] = Arithmetic::Row(matrix, p, row + r);
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
      sums[r][s] = Arithmetic::Start(add + r * p.add_stride + s * kLanes);
    }
  }
  int64_t k = 0;
  do {
    typename Arithmetic::Vector w[kStrips];
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
      w[s] = Arithmetic::Weights(weights + s * matrix.strip_bytes + k * Arithmetic::kVectorBytes);
    }
    WEFT_UNROLL for (int r = 0; r < kRows; ++r) {
      const auto input = Arithmetic::Input(in[r] + 4 * k);
      WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
        sums[r][s] = Arithmetic::Add(sums[r][s], input, w[s]);
      }
    }
  } while (++k < matrix.depth);

  const int last_lanes = p.out_is_padded ? kLanes : matrix.rows - column - (kStrips - 1) * kLanes;
  float* out = p.out + row * p.out_stride + column;
  WEFT_UNROLL for (int r = 0; r < kRows; ++r) {
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
      const Floats result = Arithmetic::Finish(sums[r][s], matrix, column + s * kLanes, in[r],
                                               add + r * p.add_stride + s * kLanes);
      StoreSome(result, out + r * p.out_stride + s * kLanes, s + 1 < kStrips ? kLanes : last_lanes);
    }
  }
}

using TileKernel = void (*)(const Matrix&, const Product&, int row, int strip);

// Indexed by (rows - 1) * kTileWidths[0] + strips - 1.
template <typename Arithmetic, int... kIndex>
constexpr std::array<TileKernel, sizeof...(kIndex)> AllTiles(
    std::integer_sequence<int, kIndex...>) {
  constexpr int kWidest = kTileWidths[0];
  return {MultiplyTile<Arithmetic, kIndex / kWidest + 1,
                       std::min(kIndex % kWidest + 1, kTileWidths[kIndex / kWidest])>...};
}

// The next part of `left`. The last two parts share what remains, so that neither is small.
HWY_INLINE int NextPart(int left, int most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

template <typename Arithmetic>
void MultiplyAll(const Matrix& matrix, const Product& p) {
  static constexpr auto kTiles =
      AllTiles<Arithmetic>(std::make_integer_sequence<int, kMaxTileRows * kTileWidths[0]>());
  Arithmetic::Stage(matrix, p);
  const int widest = kTileWidths[std::min(p.count, kMaxTileRows) - 1];
  for (int done = 0, width = 0; done < matrix.strips; done += width) {
    width = NextPart(matrix.strips - done, widest);
    const int strip = p.backwards ? matrix.strips - done - width : done;
    for (int row = 0, height = 0; row < p.count; row += height) {
      height = NextPart(p.count - row, kMaxTileRows);
      kTiles[(height - 1) * kTileWidths[0] + width - 1](matrix, p, row, strip);
    }
  }
}

}  // namespace

ProductKernel KernelFor(Format format) {
  if (format == Format::kFloat32) return {kLanes, MultiplyAll<FloatArithmetic<float>>};
  if (format == Format::kInt8) {
#if WEFT_NEON
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) {
      return {kLanes, MultiplyAll<IntegerArithmetic<ExtensionDot>>};
    }
#endif
    return {kLanes, MultiplyAll<IntegerArithmetic<Dot>>};
  }
#if WEFT_AVX2_OR_BETTER || WEFT_NEON
  return {kLanes, MultiplyAll<FloatArithmetic<hwy::float16_t>>};
#else
  return {kLanes, nullptr};
#endif
}

}  // namespace weft::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::kernels {
HWY_EXPORT(KernelFor);

ProductKernel FindProductKernel(Format format) { return HWY_DYNAMIC_DISPATCH(KernelFor)(format); }

}  // namespace weft::kernels
#endif
