#include "kernels/product.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/dispatch.h"
#include "kernels/dot-inl.h"
#include "kernels/simd-inl.h"
#include "kernels/stage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::HWY_NAMESPACE {
namespace {

// A tile is some input rows by one panel, with a register for each sum.
#if WEFT_AVX512 || WEFT_NEON
constexpr int kPanelStrips = 4;
constexpr int kFloatTileRows = 6;
constexpr int kIntegerTileRows = 6;
#else
constexpr int kPanelStrips = 3;
constexpr int kFloatTileRows = HWY_TARGET == HWY_AVX2 ? 4 : 2;
constexpr int kIntegerTileRows = HWY_TARGET == HWY_AVX2 ? 3 : 2;
#endif

// A format's arithmetic. Inputs come as 32-bit words: a float, or four bytes. Where sums
// kAreScaled, they count steps of the weights' scale times the input row's.
template <typename Stored>
struct FloatArithmetic {
  using Vector = Floats;
  static constexpr int kVectorBytes = kLanes * sizeof(Stored);
  static constexpr int kTileRows = kFloatTileRows;
  static constexpr bool kIsAssociative = false;
  static constexpr bool kAreScaled = std::is_same_v<Stored, int8_t>;

  static HWY_INLINE void Stage(const Matrix& /*matrix*/, const Product& /*product*/) {}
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
    } else if constexpr (kAreScaled) {
      return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, stored));
    } else {
      return hn::PromoteTo(kFloats, stored);
    }
  }
  static HWY_INLINE Floats Start(const Matrix& /*matrix*/, int64_t /*column*/,
                                 const std::byte* /*row*/, const float* add) {
    return kAreScaled ? Splat(0) : LoadAll(add);
  }
  static HWY_INLINE Floats Add(Floats sum, Floats in, Floats weights) {
    return hn::MulAdd(in, weights, sum);
  }
  static HWY_INLINE float Scale(const std::byte* /*row*/) { return 1; }
  static HWY_INLINE Floats Real(Floats sum, float /*scale*/) { return sum; }
};

template <typename Dot>
struct IntegerArithmetic : Dot {
  using Vector = Ints;
  using Byte = typename Dot::Input;
  static constexpr int kVectorBytes = kLanes * 4;
  static constexpr int kTileRows = kIntegerTileRows;
  static constexpr bool kIsAssociative = true;
  static constexpr bool kAreScaled = true;
  static_assert(sizeof(RowEncoding) == kRowEncodingBytes);

  // Every row is measured before any is rounded, so that their long waits overlap.
  static HWY_INLINE void Stage(const Matrix& shared_matrix, const Product& shared) {
    const Matrix matrix = shared_matrix;
    const Product p = shared;
    for (int row = 0; row < p.count; ++row) {
      *EncodingOf(Row(matrix, p, row)) =
          p.grid.type == Type::kFloat32 ? MeasureRow<Byte>(p.in + row * p.in_stride, matrix.columns)
                                        : RowEncoding::On<Byte>(p.grid);
    }
    for (int row = 0; row < p.count; ++row) {
      std::byte* staged = Row(matrix, p, row);
      RoundRow(p.in + row * p.in_stride, matrix.columns, *EncodingOf(staged),
               reinterpret_cast<Byte*>(staged));
    }
  }

  static HWY_INLINE std::byte* Row(const Matrix& matrix, const Product& p, int row) {
    return p.scratch + row * matrix.staged_row_bytes + sizeof(RowEncoding);
  }
  static HWY_INLINE RowEncoding* EncodingOf(const std::byte* row) {
    return reinterpret_cast<RowEncoding*>(const_cast<std::byte*>(row)) - 1;
  }
  static HWY_INLINE Ints Input(const std::byte* word) {
    int32_t bytes = 0;
    std::memcpy(&bytes, word, 4);
    return hn::Set(kInts, bytes);
  }
  static HWY_INLINE Ints Weights(const std::byte* from) {
    return hn::Load(kInts, reinterpret_cast<const int32_t*>(from));
  }
  static HWY_INLINE Ints Start(const Matrix& matrix, int64_t column, const std::byte* row,
                               const float* /*add*/) {
    const Ints sums = hn::Load(kInts, matrix.sums + column);
    return Detach(hn::Mul(sums, hn::Set(kInts, EncodingOf(row)->negated_zero)));
  }
  static HWY_INLINE float Scale(const std::byte* row) { return EncodingOf(row)->scale; }
  static HWY_INLINE Floats Real(Ints sum, float scale) {
    return hn::Mul(hn::ConvertTo(kFloats, Detach(sum)), Splat(scale));
  }
};

template <typename Arithmetic>
HWY_INLINE Floats Finish(typename Arithmetic::Vector sum, const Matrix& matrix, int64_t column,
                         float row_scale, const float* add) {
  const Floats real = Arithmetic::Real(sum, row_scale);
  return Arithmetic::kAreScaled ? hn::MulAdd(real, LoadAll(matrix.scales + column), LoadAll(add))
                                : real;
}

#define WEFT_UNROLL _Pragma("GCC unroll 16")

// A single row has too few sums to keep two multipliers busy. With kChains above 1, each sum is
// kept in that many parts, which take the columns in turn.
template <typename Arithmetic, int kRows, int kStrips, int kChains>
HWY_INLINE void MultiplyTile(const Matrix& matrix, const Product& p, int row, int strip) {
  const int64_t column = int64_t{strip} * kLanes;
  const float* add = p.add + row * p.add_stride + column;
  const std::byte* weights = matrix.data + int64_t{strip} * matrix.depth * Arithmetic::kVectorBytes;

  using Vector = typename Arithmetic::Vector;
  const std::byte* in[kRows];
  Vector sums[kChains * kRows][kStrips];
  WEFT_UNROLL for (int r = 0; r < kRows; ++r) in[r] = Arithmetic::Row(matrix, p, row + r);
  WEFT_UNROLL for (int r = 0; r < kChains * kRows; ++r) {
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
      sums[r][s] = r < kRows ? Arithmetic::Start(matrix, column + s * kLanes, in[r],
                                                 add + r * p.add_stride + s * kLanes)
                             : hn::Zero(hn::DFromV<Vector>());
    }
  }
  const auto accumulate = [&](int64_t k, int chain) HWY_ATTR __attribute__((always_inline)) {
    Vector w[kStrips];
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s, weights += Arithmetic::kVectorBytes) w[s] =
        Arithmetic::Weights(weights);
    WEFT_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector input = Arithmetic::Input(in[r] + 4 * k);
      WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
        sums[chain + r][s] = Arithmetic::Add(sums[chain + r][s], input, w[s]);
      }
    }
  };
  int64_t k = 0;

  for (; k + kChains <= matrix.depth; k += kChains) {
    WEFT_UNROLL for (int chain = 0; chain < kChains; ++chain) accumulate(k + chain, chain);
  }
  WEFT_UNROLL for (int chain = 0; chain < kChains - 1; ++chain) {
    if (k + chain < matrix.depth) accumulate(k + chain, chain);
  }
  WEFT_UNROLL for (int chain = kChains - 1; chain > 0; --chain) {
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) sums[(chain - 1) / 2][s] =
        hn::Add(sums[(chain - 1) / 2][s], sums[chain][s]);
  }

  const int64_t last_lanes =
      p.out_is_padded ? kLanes : matrix.rows - column - (kStrips - 1) * kLanes;
  float* out = p.out + row * p.out_stride + column;
  WEFT_UNROLL for (int r = 0; r < kRows; ++r) {
    const float scale = Arithmetic::Scale(in[r]);
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
      const Floats result = Finish<Arithmetic>(sums[r][s], matrix, column + s * kLanes, scale,
                                               add + r * p.add_stride + s * kLanes);
      StoreSome(result, out + r * p.out_stride + s * kLanes, s + 1 < kStrips ? kLanes : last_lanes);
    }
  }
}

// `count` tiles: down the input rows, or if there is only one, across the panels.
template <typename Arithmetic, int kRows, int kStrips, int kChains>
void MultiplyTiles(const Matrix& shared_matrix, const Product& shared, int row, int strip,
                   int count) {
  // Copies, which no store to the output can be feared to change.
  const Matrix matrix = shared_matrix;
  const Product p = shared;
  if constexpr (kRows == 1) {
    const int step = p.backwards ? -kStrips : kStrips;
    if (p.backwards) strip += (count - 1) * kStrips;
    for (; count > 0; --count, strip += step) {
      MultiplyTile<Arithmetic, kRows, kStrips, kChains>(matrix, p, row, strip);
    }
  } else {
    for (; count > 0; --count, row += kRows) {
      MultiplyTile<Arithmetic, kRows, kStrips, kChains>(matrix, p, row, strip);
    }
  }
}

using TileKernel = void (*)(const Matrix&, const Product&, int row, int strip, int count);

// Indexed by rows * kPanelStrips + strips - 1, where 0 rows stands for one row in chains.
template <typename Arithmetic, int... kIndex>
constexpr std::array<TileKernel, sizeof...(kIndex)> AllTiles(
    std::integer_sequence<int, kIndex...> /*indices*/) {
  constexpr auto kChains = [](int rows, int strips) {
    const bool splits = rows == 0 || (rows == 1 && Arithmetic::kIsAssociative);
    return splits && (WEFT_AVX2_OR_BETTER || WEFT_NEON) ? std::min<int>(DivideUp(8, strips), 4) : 1;
  };
  return {MultiplyTiles<Arithmetic, std::max(kIndex / kPanelStrips, 1), kIndex % kPanelStrips + 1,
                        kChains(kIndex / kPanelStrips, kIndex % kPanelStrips + 1)>...};
}

// A matrix of one row would fill one lane in a strip, so it is kept as it is and runs along the
// lanes.
template <typename Arithmetic>
HWY_NOINLINE void MultiplyByOneRow(const Matrix& matrix, const Product& p) {
  using Tag = hn::DFromV<typename Arithmetic::Vector>;
  using Word = hn::TFromD<Tag>;
  for (int row = 0; row < p.count; ++row) {
    const std::byte* in = Arithmetic::Row(matrix, p, row);
    auto sum = hn::Zero(Tag());
    ForEachVector(matrix.depth, [&](int64_t i, int lanes) HWY_ATTR {
      sum = Arithmetic::Add(sum, LoadSome(reinterpret_cast<const Word*>(in) + i, lanes),
                            LoadSome(reinterpret_cast<const Word*>(matrix.data) + i, lanes));
    });
    const float* add = p.add + row * p.add_stride;
    sum = hn::Add(hn::SumOfLanes(Tag(), sum), Arithmetic::Start(matrix, 0, in, add));
    p.out[row * p.out_stride] =
        hn::GetLane(Finish<Arithmetic>(sum, matrix, 0, Arithmetic::Scale(in), add));
  }
}

template <typename Arithmetic>
void MultiplyAll(const Matrix& matrix, const Product& p) {
  static constexpr auto kTiles = AllTiles<Arithmetic>(
      std::make_integer_sequence<int, (Arithmetic::kTileRows + 1) * kPanelStrips>());
  Arithmetic::Stage(matrix, p);
  if (matrix.rows == 1) return MultiplyByOneRow<Arithmetic>(matrix, p);
  const auto tiles = [&](int height, int strips, int row, int strip, int count) {
    if (count > 0) kTiles[height * kPanelStrips + strips - 1](matrix, p, row, strip, count);
  };
  const int whole = matrix.strips / kPanelStrips;
  const int rest = matrix.strips % kPanelStrips;
  if (p.count == 1) {
    const int height = p.is_lone_row ? 0 : 1;
    if (!p.backwards) tiles(height, kPanelStrips, 0, 0, whole);
    tiles(height, rest, 0, whole * kPanelStrips, rest > 0);
    if (p.backwards) tiles(height, kPanelStrips, 0, 0, whole);
    return;
  }

  // Heights differ by one at most, so that no tile is small.
  const int count = static_cast<int>(DivideUp(p.count, Arithmetic::kTileRows));
  const int height = p.count / count;
  const int taller = p.count % count;
  for (int done = 0, last = whole - (rest == 0); done <= last; ++done) {
    const int panel = p.backwards ? last - done : done;
    const int strips = panel < whole ? kPanelStrips : rest;
    tiles(height + 1, strips, 0, panel * kPanelStrips, taller);
    tiles(height, strips, taller * (height + 1), panel * kPanelStrips, count - taller);
  }
}

}  // namespace

ProductKernel KernelFor(Format format) {
  if (format == Format::kFloat32)
    return {kLanes, kPanelStrips, MultiplyAll<FloatArithmetic<float>>};
  if (format == Format::kWidenedInt8)
    return {kLanes, kPanelStrips, MultiplyAll<FloatArithmetic<int8_t>>};
  if (format == Format::kInt8) {
#if WEFT_AVX512 || WEFT_NEON
    if (ChosenTarget().has_dot_products) {
      return {kLanes, kPanelStrips, MultiplyAll<IntegerArithmetic<ExtensionDot>>};
    }
#endif
    return {kLanes, kPanelStrips, MultiplyAll<IntegerArithmetic<Dot>>};
  }
#if WEFT_AVX2_OR_BETTER || WEFT_NEON
  return {kLanes, kPanelStrips, MultiplyAll<FloatArithmetic<hwy::float16_t>>};
#else
  return {kLanes, kPanelStrips, nullptr};
#endif
}

}  // namespace weft::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::kernels {

ProductKernel FindProductKernel(Format format) { return WEFT_DISPATCH(KernelFor)(format); }

}  // namespace weft::kernels
#endif
