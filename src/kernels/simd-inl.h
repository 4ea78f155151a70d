// Vector arithmetic that the kernels share. Included once for each target, after hwy/highway.h.
#if defined(WEFT_KERNELS_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_SIMD_INL_H_
#undef WEFT_KERNELS_SIMD_INL_H_
#else
#define WEFT_KERNELS_SIMD_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "base/cell.h"

#undef WEFT_AVX512
#undef WEFT_AVX2_OR_BETTER
#define WEFT_AVX512 (HWY_TARGET <= HWY_AVX3)
#define WEFT_AVX2_OR_BETTER (HWY_TARGET <= HWY_AVX2)

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
inline constexpr FloatTag kFloats;
inline constexpr IntTag kInts;
inline constexpr int kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats LoadAll(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void StoreAll(Floats value, float* to) { hn::StoreU(value, kFloats, to); }

// Touches `count` elements and no more. The other lanes are 0.
template <typename T>
HWY_INLINE auto LoadSome(const T* from, int64_t count) {
  const hn::Rebind<T, FloatTag> tag;
  if (count >= kLanes) return hn::LoadU(tag, from);
  if constexpr (WEFT_AVX512 || (WEFT_AVX2_OR_BETTER && sizeof(T) == 4)) {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
  } else {
    T lanes[kLanes] = {};
    std::copy_n(from, count, lanes);
    return hn::LoadU(tag, lanes);
  }
}

template <typename Vector, typename T>
HWY_INLINE void StoreSome(Vector value, T* to, int64_t count) {
  const hn::Rebind<T, FloatTag> tag;
  if (count >= kLanes) return hn::StoreU(value, tag, to);
  if constexpr (WEFT_AVX512) {
    hn::BlendedStore(value, hn::FirstN(tag, count), tag, to);
  } else {
    T lanes[kLanes];
    hn::StoreU(value, tag, lanes);
    std::copy_n(lanes, count, to);
  }
}

// Calls visit(offset, lanes) for each vector of an array. Only the last may have fewer lanes.
template <typename Visitor>
HWY_INLINE void ForEachVector(int64_t count, const Visitor& visit) {
  int64_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) visit(offset, kLanes);
  if (offset < count) visit(offset, static_cast<int>(count - offset));
}

// The first `count` lanes, and `other` in the rest.
HWY_INLINE Floats FirstOr(Floats value, int64_t count, Floats other) {
  return count >= kLanes ? value : hn::IfThenElse(hn::FirstN(kFloats, count), value, other);
}

// Passes NaN on.
HWY_INLINE Floats Limit(Floats value, Floats low, Floats high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  return hn::Min(high, hn::Max(low, value));  // These return their second operand if it is NaN.
#else
  return hn::IfThenElse(hn::Lt(value, low), low, hn::IfThenElse(hn::Gt(value, high), high, value));
#endif
}

HWY_INLINE Floats Limit(Floats value, Interval bounds) {
  return Limit(value, Splat(bounds.low), Splat(bounds.high));
}

// Adding this to a number below 2^22 rounds it to the nearest integer, and leaves that in the low
// bits.
inline constexpr float kRounder = 0x1.8p23F;

// round(value * gain) + zero_point, saturated, as T. `biased_zero` is zero_point + kRounder.
template <typename T>
HWY_INLINE auto Quantized(Floats value, Floats gain, Floats biased_zero) {
  // A positive float's bits grow with it. Highway 1.0.3's TruncateTo is wrong on AVX3_DL.
  const Ints bits = hn::BitCast(kInts, hn::Max(hn::MulAdd(value, gain, biased_zero), Splat(1)));
  return hn::DemoteTo(hn::Rebind<T, FloatTag>(),
                      hn::Sub(bits, hn::BitCast(kInts, Splat(kRounder))));
}

// gain * tanh(slope * x), unlimited: x P(x²) / Q(x²), a minimax fit on [0, 9], with both factors in
// the coefficients. The error is 3e-7 at most. The ratio passes 1 before x is cut off at 10.
HWY_INLINE Floats ScaledTanh(Floats x, float slope, float gain) {
  const float s2 = slope * slope;
  const float s4 = s2 * s2;
  const float odd = slope * gain;
  x = Limit(x, {-10 / slope, 10 / slope});
  const Floats x2 = hn::Mul(x, x);
  Floats p =
      hn::MulAdd(x2, Splat(1.34198235e-8F * s4 * s4 * odd), Splat(2.0661264e-5F * s4 * s2 * odd));
  Floats q = hn::MulAdd(x2, Splat(7.80472988e-7F * s4 * s4), Splat(3.29103845e-4F * s4 * s2));
  p = hn::MulAdd(x2, p, Splat(3.49899614e-3F * s4 * odd));
  q = hn::MulAdd(x2, q, Splat(2.58902069e-2F * s4));
  p = hn::MulAdd(x2, p, Splat(0.133839801F * s2 * odd));
  q = hn::MulAdd(x2, q, Splat(0.46717301F * s2));
  p = hn::MulAdd(x2, p, Splat(odd));
  q = hn::MulAdd(x2, q, Splat(1));
  return hn::Div(hn::Mul(x, p), q);
}

HWY_INLINE Floats Tanh(Floats x) { return Limit(ScaledTanh(x, 1, 1), {-1, 1}); }

// Its error is small in absolute terms only, which is what a gate needs.
HWY_INLINE Floats GateSigmoid(Floats x) {
  return Limit(hn::Add(ScaledTanh(x, 0.5F, 0.5F), Splat(0.5F)), {0, 1});
}

HWY_INLINE Floats Activate(Floats x, Activation activation) {
  if (activation == Activation::kTanh) return Tanh(x);
  if (activation != Activation::kSignBit) return Limit(x, ClampOf(activation));
  return hn::ConvertTo(kFloats, hn::Neg(hn::ShiftRight<31>(hn::BitCast(kInts, x))));
}

}  // namespace weft::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
