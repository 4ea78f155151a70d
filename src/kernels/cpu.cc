#include "kernels/cpu.h"

#include <strings.h>

#include <cstdlib>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace weft::kernels::HWY_NAMESPACE {
int64_t Target() { return HWY_TARGET; }
}  // namespace weft::kernels::HWY_NAMESPACE

#if HWY_ONCE
namespace weft::kernels {
HWY_EXPORT(Target);

namespace {

bool ApplyRequestedTarget() {
  const char* wanted = std::getenv("WEFT_TARGET");
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    // A better target has a lower bit.
    if (wanted && strcasecmp(wanted, hwy::TargetName(target)) == 0) hwy::DisableTargets(target - 1);
  }
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  return true;
}

}  // namespace

const char* VectorTarget() {
  [[maybe_unused]] static const bool kOnce = ApplyRequestedTarget();
  return hwy::TargetName(HWY_DYNAMIC_DISPATCH(Target)());
}

}  // namespace weft::kernels
#endif
