// What both C interfaces do at their edge: check arguments, and stop exceptions.
#pragma once

#include <new>
#include <span>

#include "graph/shape.h"

namespace weft {

// Returns what `action` does or, if it throws, what on_failure(status, message) does.
template <typename Action, typename Handler>
auto Catch(const Action& action, const Handler& on_failure) noexcept -> decltype(action()) {
  try {
    return action();
  } catch (const Error& error) {
    return on_failure(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return on_failure(Status::kOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    return on_failure(Status::kInvalidModel, error.what());
  }
}

template <typename T>
T& Deref(T* pointer, const char* name) {
  if (!pointer) Fail(Status::kInvalidArgument, "{} is NULL", name);
  return *pointer;
}

inline void CheckIndex(int index, size_t count, const char* what) {
  if (index >= 0 && static_cast<size_t>(index) < count) return;
  Fail(Status::kInvalidArgument, "{} {} does not exist: there are {}", what, index, count);
}

template <typename Byte, typename Void>
std::span<Byte> BytesAt(Void* data, size_t size) {
  if (size == 0) return {};
  return {&Deref(static_cast<Byte*>(data), "the buffer"), size};
}

inline Shape ShapeAt(const int32_t* dimensions, int rank) {
  if (rank < 0) Fail(Status::kInvalidArgument, "rank {} is negative", rank);
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    const int32_t dimension = (&Deref(dimensions, "shape"))[axis];
    if (dimension < 0) Fail(Status::kInvalidArgument, "dimension {} is negative", dimension);
    shape.Append(dimension);
  }
  return shape;
}

}  // namespace weft
