#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weft {

uint64_t Hash(Stored bytes, int64_t size) {
  constexpr int64_t kPiece = 32 << 10;
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  for (int64_t done = 0; done < size; done += kPiece) {
    const int64_t count = std::min(kPiece, size - done);
    XXH3_64bits_update(&state, (bytes + done).Peek(count), count);
  }
  return XXH3_64bits_digest(&state);
}

}  // namespace weft
