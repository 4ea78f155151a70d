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

// A format's arithmetic. Inputs come as 32-bit words: a float, or four bytes.
template <typename Stored>
struct FloatArithmetic {
  using Vector = Floats;
  static constexpr int kVectorBytes = kLanes * sizeof(Stored);
  static constexpr int kTileRows = kFloatTileRows;
  static constexpr bool kIsAssociative = false;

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
  static constexpr int kTileRows = kIntegerTileRows;
  static constexpr bool kIsAssociative = true;
  static constexpr int32_t kLowest = std::numeric_limits<Byte>::min();

  // Follows a staged row's bytes.
  struct RowEncoding {
    float scale;
    int32_t zero_point;
  };

  static HWY_INLINE std::byte* Row(const Matrix& matrix, const Product& p, int row) {
    return p.scratch + row * matrix.staged_row_bytes;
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
    sum = Detach(sum);
    RowEncoding in{};
    std::memcpy(&in, row + matrix.staged_row_bytes - sizeof(in), sizeof(in));
    const Ints offset =
        hn::Mul(hn::Load(kInts, matrix.sums + column), hn::Set(kInts, in.zero_point));
    const Floats scale = hn::Mul(LoadAll(matrix.scales + column), Splat(in.scale));
    return hn::MulAdd(hn::ConvertTo(kFloats, hn::Sub(sum, offset)), scale, LoadAll(add));
  }

  // Each row has a scale of its own, so that rows cannot affect each other.
  static HWY_INLINE void StageRow(const float* in, int count, const Encoding& grid, Byte* out,
                                  std::byte* encoding) {
    Floats inverse = Splat(1 / grid.scale);
    Floats biased_zero =
        Splat(kRounder + static_cast<float>(grid.zero_point - grid.lowest() + kLowest));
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
      biased_zero = hn::NegMulAdd(low, inverse, Splat(kRounder + kLowest));
      scale = hn::AllFalse(kFloats, not_a_number) ? hn::GetLane(range) * (1.0F / 255) : NAN;
    }
    ForEachVector(count, [&](int64_t i, int lanes) HWY_ATTR {
      StoreSome(Quantized<Byte>(LoadSome(in + i, lanes), inverse, biased_zero), out + i, kLanes);
    });
    const RowEncoding result{scale,
                             static_cast<int16_t>(hn::GetLane(hn::BitCast(kInts, biased_zero)))};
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

// A single row has too few sums to keep two multipliers busy. With kChains above 1, each sum is
// kept in that many parts, which take the columns in turn.
template <typename Arithmetic, int kRows, int kStrips, int kChains>
void MultiplyTile(const Matrix& shared_matrix, const Product& shared, int row, int strip) {
  // Copies, which no store to the output can be feared to change.
  const Matrix matrix = shared_matrix;
  const Product p = shared;
  const int column = strip * kLanes;
  const float* add = p.add + row * p.add_stride + column;
  const std::byte* weights = matrix.data + int64_t{strip} * matrix.depth * Arithmetic::kVectorBytes;

  using Vector = typename Arithmetic::Vector;
  const std::byte* in[kRows];
  Vector sums[kChains * kRows][kStrips];
  WEFT_UNROLL for (int r = 0; r < kRows; ++r) in[r] = Arithmetic::Row(matrix, p, row + r);
  WEFT_UNROLL for (int r = 0; r < kChains * kRows; ++r) {
    WEFT_UNROLL for (int s = 0; s < kStrips; ++s) {
      sums[r][s] = r < kRows ? Arithmetic::Start(add + r * p.add_stride + s * kLanes)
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

// Indexed by rows * kPanelStrips + strips - 1, where 0 rows stands for one row in chains.
template <typename Arithmetic, int... kIndex>
constexpr std::array<TileKernel, sizeof...(kIndex)> AllTiles(
    std::integer_sequence<int, kIndex...> /*indices*/) {
  constexpr auto kChains = [](int rows, int strips) {
    const bool splits = rows == 0 || (rows == 1 && Arithmetic::kIsAssociative);
    return splits && (WEFT_AVX2_OR_BETTER || WEFT_NEON) ? std::min<int>(DivideUp(8, strips), 4) : 1;
  };
  return {MultiplyTile<Arithmetic, std::max(kIndex / kPanelStrips, 1), kIndex % kPanelStrips + 1,
                       kChains(kIndex / kPanelStrips, kIndex % kPanelStrips + 1)>...};
}

// The next part of `left`. The last two parts share what remains, so that neither is small.
HWY_INLINE int NextPart(int left, int most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

// A matrix of one row would fill one lane in a strip, so it is kept as it is and runs along the
// lanes.
template <typename Arithmetic>
void MultiplyByOneRow(const Matrix& matrix, const Product& p) {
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
    sum = hn::Add(hn::SumOfLanes(Tag(), sum), Arithmetic::Start(add));
    p.out[row * p.out_stride] = hn::GetLane(Arithmetic::Finish(sum, matrix, 0, in, add));
  }
}

template <typename Arithmetic>
void MultiplyAll(const Matrix& matrix, const Product& p) {
  static constexpr auto kTiles = AllTiles<Arithmetic>(
      std::make_integer_sequence<int, (Arithmetic::kTileRows + 1) * kPanelStrips>());
  Arithmetic::Stage(matrix, p);
  if (matrix.rows == 1) return MultiplyByOneRow<Arithmetic>(matrix, p);
  const int last = (matrix.strips - 1) / kPanelStrips * kPanelStrips;
  for (int done = 0; done <= last; done += kPanelStrips) {
    const int strip = p.backwards ? last - done : done;
    const TileKernel* tiles = &kTiles[std::min(kPanelStrips, matrix.strips - strip) - 1];
    if (p.is_lone_row) {
      tiles[0](matrix, p, 0, strip);
      continue;
    }
    for (int row = 0, height = 0; row < p.count; row += height) {
      height = NextPart(p.count - row, Arithmetic::kTileRows);
      tiles[height * kPanelStrips](matrix, p, row, strip);
    }
  }
}

}  // namespace

ProductKernel KernelFor(Format format) {
  if (format == Format::kFloat32)
    return {kLanes, kPanelStrips, MultiplyAll<FloatArithmetic<float>>};
  if (format == Format::kInt8) {
#if WEFT_NEON
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) {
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
HWY_EXPORT(KernelFor);

ProductKernel FindProductKernel(Format format) { return HWY_DYNAMIC_DISPATCH(KernelFor)(format); }

}  // namespace weft::kernels
#endif
