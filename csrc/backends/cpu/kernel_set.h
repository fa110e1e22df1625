#pragma once

#include <memory>
#include <string>

#include "core/backend.h"

namespace nk::cpu {

// The code that is compiled once for each instruction set.
struct KernelSet {
  std::unique_ptr<Kernel> (*prepare_gemm)(const Operation&);
  // Keeps one core's multiply-add units busy, and counts the floating-point operations.
  double (*run_multiply_adds)();
};

// The widest set that the processor has, or the one that NUMKERN_CPU_ISA names.
const KernelSet& kernel_set();

// "avx2 (available: baseline, avx2)"
std::string describe_instruction_sets();

}  // namespace nk::cpu
