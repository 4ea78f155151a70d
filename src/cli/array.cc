#include "cli/array.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/error.h"
#include "cli/text.h"

namespace weft::cli {

int64_t Count(std::span<const int32_t> shape) {
  constexpr int64_t kMost = int64_t{1} << 48;
  int64_t product = 1;
  bool is_empty = false;
  for (const int32_t dimension : shape) {
    is_empty |= dimension == 0;
    if (__builtin_mul_overflow(product, std::max(dimension, 1), &product) || product > kMost) {
      Refuse("the shape {} is too large", ShapeText(shape));
    }
  }
  return is_empty ? 0 : product;
}

int32_t ToDimension(int64_t size) {
  if (size > INT32_MAX) Refuse("a dimension of {} is too large", size);
  return static_cast<int32_t>(size);
}

std::string ShapeText(std::span<const int32_t> shape) {
  std::vector<std::string> parts;
  for (const int32_t size : shape) parts.push_back(size == kFree ? "?" : std::to_string(size));
  return fmt::format("[{}]", Join(parts));
}

std::string IndexText(std::span<const int32_t> shape, int64_t element) {
  Dims index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    index[axis] = static_cast<int32_t>(element % shape[axis]);
  }
  return ShapeText(index);
}

std::string ElementType::name() const {
  if (kind == kBool) return "bool";
  return fmt::format("{}{}", kind == kFloat ? "float" : kind == kSigned ? "int" : "uint", 8 * size);
}

Half::Half(double value) : bits(std::signbit(value) ? 0x8000 : 0) {
  if (!(std::abs(value) < 65520)) {
    bits |= std::isnan(value) ? 0x7E00 : 0x7C00;
    return;
  }
  // The fraction's leading 1 lands in the exponent, which also carries a rounding up.
  const int exponent = std::max(std::ilogb(value), -14);
  const auto fraction = static_cast<int>(std::lrint(std::ldexp(std::abs(value), 10 - exponent)));
  bits |= ((exponent + 14) << 10) + fraction;
}

Half::operator float() const {
  const int exponent = bits >> 10 & 31;
  const int fraction = (bits & 1023) + (exponent > 0 ? 1024 : 0);
  float magnitude = std::ldexp(static_cast<float>(fraction), std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 1024 ? INFINITY : NAN;
  return bits >> 15 ? -magnitude : magnitude;
}

void Array::Format(int64_t index, std::string& text) const {
  char digits[32];
  text.append(digits, VisitElement(type, [&]<typename T>(T) {
                return std::to_chars(digits, std::end(digits), +Get<T>(index)).ptr;
              }));
}

}  // namespace weft::cli
