// Lays buffers out in one arena. It knows sizes and lifetimes, and nothing of operators.
#pragma once

#include <cstdint>
#include <span>

namespace weft {

struct Placement {
  int64_t bytes = 0;
  int first = 0;  // The first and the last step at which it is in use.
  int last = 0;
  int tag = 0;         // The caller's own.
  int64_t offset = 0;  // The planner's answer. It is aligned.
};

// Sets the offsets so that buffers in use together do not overlap, and returns the arena's size.
// It takes n log n time: each buffer, in order of birth, gets the smallest gap that holds it.
int64_t PlanArena(std::span<Placement> buffers);

}  // namespace weft
