#include "runtime/planner.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "base/memory.h"

namespace weft {
namespace {

// The free parts of an arena that grows at its end.
class Gaps {
 public:
  int64_t Take(int64_t bytes) {
    if (const auto best = by_size_.lower_bound({bytes, 0}); best != by_size_.end()) {
      const auto [size, offset] = *best;
      Remove(offset);
      if (size > bytes) Add(offset + bytes, size - bytes);
      return offset;
    }
    const int64_t offset = end_ - RemoveGapEndingAt(end_);
    end_ = CheckedProduct(offset + bytes, 1);
    return offset;
  }

  void Return(int64_t offset, int64_t bytes) {
    const int64_t before = RemoveGapEndingAt(offset);
    const int64_t after = by_offset_.contains(offset + bytes) ? Remove(offset + bytes) : 0;
    Add(offset - before, before + bytes + after);
  }

  int64_t end() const { return end_; }

 private:
  void Add(int64_t offset, int64_t size) {
    by_offset_[offset] = size;
    by_size_.insert({size, offset});
  }

  // Both return the gap's size.
  int64_t Remove(int64_t offset) {
    const int64_t size = by_offset_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  int64_t RemoveGapEndingAt(int64_t end) {
    auto gap = by_offset_.lower_bound(end);
    if (gap == by_offset_.begin()) return 0;
    --gap;
    return gap->first + gap->second == end ? Remove(gap->first) : 0;
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t end_ = 0;
};

}  // namespace

int64_t PlanArena(std::span<Placement> buffers) {
  std::vector<Placement*> births;
  for (Placement& buffer : buffers) {
    if (buffer.bytes > 0) births.push_back(&buffer);
  }
  // What lives longer goes lower, so that the short-lived leave their gap at the end.
  std::ranges::stable_sort(
      births, {}, [](const Placement* buffer) { return std::pair(buffer->first, -buffer->last); });
  std::vector<Placement*> deaths = births;
  std::ranges::stable_sort(deaths, {}, &Placement::last);

  Gaps gaps;
  auto dying = deaths.begin();
  for (Placement* buffer : births) {
    for (; (*dying)->last < buffer->first; ++dying) {
      gaps.Return((*dying)->offset, RoundUp((*dying)->bytes, kAlignment));
    }
    buffer->offset = gaps.Take(RoundUp(buffer->bytes, kAlignment));
  }
  return gaps.end();
}

}  // namespace weft
