#include "backends/wgpu/plan/kernels.h"

namespace nk::wgpu {

void add_steps(Plan&, const Factorization& how, const Views&) {
  fail<UnsupportedError>(how.name(), " has no kernel on wgpu");
}

}  // namespace nk::wgpu
