#include "graph/shape.h"

#include <span>

#include "base/size.h"

namespace weft {

void Shape::Set(int axis, int64_t dimension) {
  Require(dimension >= 0, "a shape has the negative dimension {}", dimension);
  if (dimension > INT32_MAX) Fail(Status::kLimitExceeded, "dimension {} is too large", dimension);
  dimensions_[axis] = static_cast<int32_t>(dimension);
}

void Shape::Insert(int axis, int64_t dimension) {
  if (rank_ == kMaxRank) {
    Fail(Status::kLimitExceeded, "a shape exceeds the rank limit (max_rank) of {}", kMaxRank);
  }
  for (int i = rank_++; i > axis; --i) dimensions_[i] = dimensions_[i - 1];
  Set(axis, dimension);
}

void Shape::Append(const Shape& other) {
  for (const int32_t dimension : other) Append(dimension);
}

Shape Shape::Slice(int first, int last) const {
  Shape part;
  for (int axis = first; axis < last; ++axis) part.dimensions_[part.rank_++] = dimensions_[axis];
  return part;
}

Shape Shape::Without(int axis) const {
  Shape rest = Slice(0, axis);
  rest.Append(Slice(axis + 1, rank_));
  return rest;
}

int64_t Shape::Count(int first, int last) const {
  int64_t product = 1;
  bool empty = false;
  for (int axis = first; axis < last; ++axis) {
    empty |= dimensions_[axis] == 0;
    product = CheckedProduct(product, std::max(dimensions_[axis], 1));
  }
  return empty ? 0 : product;
}

std::string ToString(const Shape& shape) {
  return shape.rank() == 0 ? "[]"
                           : fmt::format("[{}]", Listed(std::span(shape.begin(), shape.end())));
}

int ResolveAxis(int64_t axis, int rank) {
  Require(-rank <= axis && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape Broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int i = 0, axis = result.rank() - shorter.rank(); i < shorter.rank(); ++i, ++axis) {
    if (result[axis] == 1) result.Set(axis, shorter[i]);
    Require(shorter[i] == 1 || shorter[i] == result[axis], "shapes {} and {} do not broadcast", a,
            b);
  }
  return result;
}

}  // namespace weft
