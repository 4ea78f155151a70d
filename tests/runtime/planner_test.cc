#include "runtime/planner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/memory.h"

namespace weft {
namespace {

TEST(Planner, KeepsLiveBuffersApartInLittleMoreThanTheirPeak) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Placement> buffers(random() % 60);
    std::vector<int64_t> live(64);
    for (Placement& buffer : buffers) {
      buffer = {.bytes = static_cast<int64_t>(random() % (1 << random() % 16)),
                .first = static_cast<int>(random() % 40)};
      buffer.last = buffer.first + static_cast<int>(random() % (random() % 8 == 0 ? 20 : 3));
      for (int step = buffer.first; step <= buffer.last; ++step)
        live[step] += RoundUp(buffer.bytes, kAlignment);
    }
    const int64_t size = PlanArena(buffers);
    EXPECT_LE(size, 2 * std::ranges::max(live));
    for (const Placement& a : buffers) {
      ASSERT_EQ(a.offset % kAlignment, 0);
      ASSERT_LE(a.offset + a.bytes, size);
      for (const Placement& b : buffers) {
        const bool together =
            &a != &b && a.first <= b.last && b.first <= a.last && a.bytes > 0 && b.bytes > 0;
        ASSERT_FALSE(together && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes);
      }
    }
  }
}

TEST(Planner, AChainNeedsTwoBuffers) {
  std::vector<Placement> chain(1000);
  for (int step = 0; step < 1000; ++step)
    chain[step] = {.bytes = 640, .first = step, .last = step + 1};
  EXPECT_EQ(PlanArena(chain), 1280);
}

}  // namespace
}  // namespace weft
