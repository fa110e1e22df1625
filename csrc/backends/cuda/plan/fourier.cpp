#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

void add_steps(Plan&, const Fourier& fourier, const Views&) {
  fail<UnsupportedError>(fourier.name(), " has no kernel on cuda");
}

}  // namespace nk::cuda
