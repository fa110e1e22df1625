#include "backends/wgpu/plan/kernels.h"

namespace nk::wgpu {

void add_steps(Plan&, const Fourier& fourier, const Views&) {
  fail<UnsupportedError>(fourier.name(), " has no kernel on wgpu");
}

}  // namespace nk::wgpu
