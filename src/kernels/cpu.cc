#include "kernels/cpu.h"

#include <hwy/targets.h>
#include <strings.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace weft::kernels {

std::vector<Target> SupportedTargets() {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx3 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
  unsigned extensions = 0;  // Clang's builtin knows them only from version 18.
  unsigned unused = 0;
  __get_cpuid_count(7, 1, &extensions, &unused, &unused, &unused);
  const std::pair<Target, bool> candidates[] = {
      {{"AVX3_VNNI", HWY_AVX3, true}, avx2 && avx3 && __builtin_cpu_supports("avx512vnni")},
      {{"AVX3", HWY_AVX3}, avx2 && avx3},
      {{"AVX2_VNNI", HWY_AVX2, true}, avx2 && (extensions & bit_AVXVNNI) != 0},
      {{"AVX2", HWY_AVX2}, avx2},
      {{"SSE4", HWY_SSE4}, __builtin_cpu_supports("sse4.2") != 0}};
#else
  const std::pair<Target, bool> candidates[] = {
      {{"NEON_DOT", HWY_STATIC_TARGET, true}, (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0}};
#endif
  std::vector<Target> targets;
  for (const auto& [target, is_supported] : candidates) {
    if (is_supported && (HWY_TARGETS & target.highway) != 0) targets.push_back(target);
  }
  targets.push_back({hwy::TargetName(HWY_STATIC_TARGET), HWY_STATIC_TARGET});
  return targets;
}

Target& ChosenTarget() {
  static Target chosen = [] {
    const char* wanted = std::getenv("WEFT_TARGET");
    const std::vector<Target> targets = SupportedTargets();
    const auto named = std::ranges::find_if(targets, [&](const Target& target) {
      return wanted && strcasecmp(wanted, target.name) == 0;
    });
    return named == targets.end() ? targets.front() : *named;
  }();
  return chosen;
}

}  // namespace weft::kernels
