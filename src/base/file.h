#pragma once

#include "base/memory.h"

namespace weft {

// Reads a whole file. A copy, unlike a mapping, cannot change after it was verified.
Buffer ReadFile(const char* path, Budget& budget);

}  // namespace weft
