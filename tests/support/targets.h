#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>
#include <vector>

#include "kernels/cpu.h"

namespace weft::testing {

// Calls `check` once on each vector target that this CPU has.
template <typename Check>
void OnEachTarget(const Check& check) {
  kernels::VectorTarget();
  const kernels::FlushDenormals as_in_a_run;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    SCOPED_TRACE(hwy::TargetName(target));
    EXPECT_STREQ(kernels::VectorTarget(), hwy::TargetName(target));
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

inline std::vector<float> RandomFloats(int64_t count, float limit, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(-limit, limit)(random);
  return values;
}

}  // namespace weft::testing
