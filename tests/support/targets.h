#pragma once

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "kernels/cpu.h"

namespace weft::testing {

// Calls `check` once on each vector target that this CPU has.
template <typename Check>
void OnEachTarget(const Check& check) {
  const kernels::Target usual = kernels::ChosenTarget();
  const kernels::FlushDenormals as_in_a_run;
  for (const kernels::Target& target : kernels::SupportedTargets()) {
    SCOPED_TRACE(target.name);
    kernels::ChosenTarget() = target;
    check();
  }
  kernels::ChosenTarget() = usual;
}

inline std::vector<float> RandomFloats(int64_t count, float limit, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(-limit, limit)(random);
  return values;
}

}  // namespace weft::testing
