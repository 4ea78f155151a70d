// Preloaded, this hides AVX-512, AMX and, unless KEEP_VNNI is 1, VNNI from the process, so that
// every engine chooses its AVX2 kernels. Linux can make CPUID trap, and a handler answers instead.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace {

bool AllowCpuid(bool allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed) == 0; }

void Answer(int /*signal*/, siginfo_t* fault, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const char* instruction = nullptr;
  std::memcpy(&instruction, &registers[REG_RIP], sizeof(instruction));
  if (fault->si_code != SI_KERNEL || std::memcmp(instruction, "\x0F\xA2", 2) != 0) {
    std::signal(SIGSEGV, SIG_DFL);
    return;
  }
  const unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX];
  unsigned a = 0, b = 0, c = 0, d = 0;
  AllowCpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  AllowCpuid(false);
  if (leaf == 7 && subleaf == 0) {
    b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI);
    d &= ~(bit_AMX_TILE | bit_AMX_INT8 | bit_AMX_BF16 | bit_AVX512FP16);
  }
  if (leaf == 7 && subleaf == 1) {  // VNNI for 256 bits, and later additions.
#if KEEP_VNNI
    a &= bit_AVXVNNI;
#else
    a = 0;
#endif
    d = 0;
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) void Start() {
  struct sigaction action {};
  action.sa_sigaction = Answer;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) == 0 && AllowCpuid(false)) return;
  std::perror("--cpu needs CPUID faulting");
  _exit(1);
}

}  // namespace
