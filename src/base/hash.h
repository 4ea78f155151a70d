#pragma once

#include "base/file.h"

namespace weft {

// XXH3, which is the same on every CPU. Saved state depends on that.
uint64_t Hash(Stored bytes, int64_t size);

inline uint64_t Hash(std::span<const std::byte> bytes) {
  return Hash(bytes.data(), std::ssize(bytes));
}

}  // namespace weft
