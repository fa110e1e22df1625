#include "backends/cpu/kernels.h"

namespace nk::cpu {

std::unique_ptr<Kernel> prepare_kernel(const Fourier& fourier, const Operation&) {
  fail<UnsupportedError>(fourier.name(), " has no kernel on cpu");
}

}  // namespace nk::cpu
