// An interpreter's state as bytes. docs/embedding.md describes the format.
#pragma once

#include <span>

#include "runtime/interpreter.h"

namespace weft {

int64_t StateSize(Interpreter& interpreter);
// `bytes` has the size that StateSize gives.
void SaveState(Interpreter& interpreter, std::span<std::byte> bytes);
// Changes nothing if it fails.
void RestoreState(Interpreter& interpreter, std::span<const std::byte> bytes);

}  // namespace weft
