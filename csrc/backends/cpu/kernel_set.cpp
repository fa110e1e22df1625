#include "backends/cpu/kernel_set.h"

#include <array>
#include <string_view>

#include "core/platform/platform.h"
#include "core/support/error.h"

#define NK_SET(isa) extern "C" const nk::cpu::KernelSet numkern_##isa##_kernels;
#include "instruction_sets.inc"
#undef NK_SET

namespace nk::cpu {
namespace {

struct InstructionSet {
  std::string_view name;
  const KernelSet* kernels;
};

constexpr std::array kSets{
#define NK_SET(isa) InstructionSet{#isa, &numkern_##isa##_kernels},
#include "instruction_sets.inc"
#undef NK_SET
};

bool is_available([[maybe_unused]] const InstructionSet& set) {
#ifdef __x86_64__
  // Every processor with AVX2 and FMA has F16C, for which not every compiler can ask.
  if (set.name == "avx2") return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (set.name == "avx512") {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  }
#endif
  return true;
}

std::string available_names() {
  std::string names;
  for (const InstructionSet& set : kSets) {
    if (is_available(set)) names += text(names.empty() ? "" : ", ", set.name);
  }
  return names;
}

const InstructionSet& choose() {
  const std::string wanted = platform::environment("NUMKERN_CPU_ISA");
  for (auto set = kSets.rbegin(); set != kSets.rend(); ++set) {
    if (is_available(*set) && (wanted.empty() || wanted == set->name)) return *set;
  }
  fail<DeviceError>("NUMKERN_CPU_ISA is '", wanted,
                    "', but the instruction sets of this processor are: ", available_names());
}

const InstructionSet& chosen() {
  static const InstructionSet& set = choose();
  return set;
}

}  // namespace

const KernelSet& kernel_set() { return *chosen().kernels; }

std::string describe_instruction_sets() {
  return text(chosen().name, " (available: ", available_names(), ")");
}

}  // namespace nk::cpu
