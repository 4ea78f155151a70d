#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

// XXH3, which is the same on every CPU. Saved state depends on that.
uint64_t Hash(std::span<const std::byte> bytes);

}  // namespace weft
