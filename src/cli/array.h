// Arrays of numbers, as files hold them and as the model takes and gives them.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace weft::cli {

using Dims = std::vector<int32_t>;
inline constexpr int32_t kFree = -1;  // A dimension that follows the data.

// Takes a free dimension as 1. Refuses a count beyond any memory.
int64_t Count(std::span<const int32_t> shape);
int32_t ToDimension(int64_t size);
// "[?, 8, 8]".
std::string ShapeText(std::span<const int32_t> shape);
// "[3, 0, 1]": where an element lies.
std::string IndexText(std::span<const int32_t> shape, int64_t element);

struct ElementType {
  // NumPy's letters.
  enum Kind : char { kBool = 'b', kFloat = 'f', kSigned = 'i', kUnsigned = 'u' };

  Kind kind = kFloat;
  int size = 4;

  std::string name() const;
  bool operator==(const ElementType&) const = default;
};

inline constexpr ElementType kFloat32{ElementType::kFloat, 4};
inline constexpr ElementType kFloat64{ElementType::kFloat, 8};
inline constexpr ElementType kInt32{ElementType::kSigned, 4};

// Not every compiler has a 16-bit float.
struct Half {
  Half() = default;
  explicit Half(double value);
  operator float() const;

  uint16_t bits = 0;
};

// Calls visit with a zero of the C++ type that holds an element.
template <typename Visitor>
decltype(auto) VisitElement(ElementType type, const Visitor& visit) {
  if (type.kind == ElementType::kFloat) {
    return type.size == 4 ? visit(float{}) : type.size == 8 ? visit(double{}) : visit(Half{});
  }
  const bool is_signed = type.kind == ElementType::kSigned;
  switch (type.size) {
    case 1: return is_signed ? visit(int8_t{}) : visit(uint8_t{});
    case 2: return is_signed ? visit(int16_t{}) : visit(uint16_t{});
    case 4: return is_signed ? visit(int32_t{}) : visit(uint32_t{});
    default: return is_signed ? visit(int64_t{}) : visit(uint64_t{});
  }
}

template <typename T>
void AppendElement(T element, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&element), sizeof(T));
}

struct Array {
  ElementType type;
  Dims shape;
  std::string bytes;  // Row-major, in this machine's byte order.

  int64_t count() const { return std::ssize(bytes) / type.size; }

  template <typename T>
  T Get(int64_t index) const {
    T element;
    std::memcpy(&element, bytes.data() + index * sizeof(T), sizeof(T));
    return element;
  }

  double operator[](int64_t index) const {
    return VisitElement(type, [&]<typename T>(T) { return static_cast<double>(Get<T>(index)); });
  }

  // Appends the shortest text that reads back as the element.
  void Format(int64_t index, std::string& text) const;
};

}  // namespace weft::cli
