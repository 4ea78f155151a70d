#include "cli/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "cli/error.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kMaxAxes = 32;

std::string_view Take(std::string_view& bytes, size_t size) {
  if (bytes.size() < size) Refuse("the .npy header is truncated");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

std::string_view After(std::string_view text, std::string_view skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

// The header is a Python dictionary. This gives all of it from a key's value on.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == std::string_view::npos) Refuse("the .npy header has no {}", key);
  return After(header.substr(at + key.size()), "'\": ");
}

// From a description such as "<f4".
ElementType ParseType(std::string_view description) {
  constexpr std::string_view kKnown[] = {"b1", "f2", "f4", "f8", "i1", "i2",
                                         "i4", "i8", "u1", "u2", "u4", "u8"};
  if (description.find_first_of("<>|=") != 0 ||
      std::ranges::count(kKnown, description.substr(1)) == 0) {
    Refuse("expected floats, integers or bools, found the type {:?}", Shortened(description, 20));
  }
  return {static_cast<ElementType::Kind>(description[1]), description[2] - '0'};
}

Dims ParseShape(std::string_view text) {
  if (!text.starts_with('(')) Refuse("the .npy header's shape is not a tuple");
  Dims shape;
  for (text = After(text.substr(1), " "); !text.starts_with(')'); text = After(text, "L, ")) {
    int32_t size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (error != std::errc() || size < 0) Refuse("the .npy header has an invalid dimension");
    if (shape.size() == kMaxAxes) Refuse("the .npy header has over {} axes", kMaxAxes);
    shape.push_back(size);
    text.remove_prefix(end - text.data());
  }
  return shape;
}

std::string FromFortranOrder(std::string_view elements, const Dims& shape, size_t element_size) {
  std::vector<size_t> strides(shape.size(), element_size);
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  }
  std::string ordered;
  ordered.reserve(elements.size());
  Dims index(shape.size());
  for (size_t from = 0; ordered.size() < elements.size();) {
    ordered += elements.substr(from, element_size);
    for (size_t axis = shape.size(); axis-- > 0; index[axis] = 0) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
    }
  }
  return ordered;
}

}  // namespace

Array ParseNpy(std::string_view file) {
  if (!file.starts_with(kNpyMagic)) Refuse("it is not a .npy file");
  Take(file, kNpyMagic.size());
  const int version = static_cast<uint8_t>(Take(file, 2).front());
  if (version < 1 || version > 3) Refuse(".npy version {} is unknown", version);
  uint32_t header_size = 0;
  std::ranges::copy(Take(file, version == 1 ? 2 : 4), reinterpret_cast<char*>(&header_size));
  const std::string_view header = Take(file, header_size);

  std::string_view description = ValueOf(header, "descr");
  description = description.substr(0, description.find_first_of("'\""));
  Array array{ParseType(description), ParseShape(ValueOf(header, "shape"))};
  const int size = array.type.size;
  if (const int64_t bytes = Count(array.shape) * size; bytes != std::ssize(file)) {
    Refuse("{} {} takes {}, but {} follow the header", array.type.name(), ShapeText(array.shape),
           Counted(bytes, "byte"), file.size());
  }
  const bool is_fortran = ValueOf(header, "fortran_order").starts_with("True");
  array.bytes = is_fortran ? FromFortranOrder(file, array.shape, size) : std::string(file);
  if (description.front() == '>') {
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += size) {
      std::reverse(at, at + size);
    }
  }
  return array;
}

std::string ToNpy(const Array& array) {
  std::string shape;
  for (const int32_t size : array.shape) shape += fmt::format("{}, ", size);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   static_cast<char>(array.type.kind), array.type.size, shape);
  std::string file(kNpyMagic);
  file += {1, 0};
  // The elements start at a multiple of 64 bytes.
  header.append(63 - (file.size() + sizeof(uint16_t) + header.size()) % 64, ' ') += '\n';
  AppendElement(static_cast<uint16_t>(header.size()), file);
  return file.append(header).append(array.bytes);
}

}  // namespace weft::cli
