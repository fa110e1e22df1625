#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

void add_steps(Plan&, const Factorization& how, const Views&) {
  fail<UnsupportedError>(how.name(), " has no kernel on cuda");
}

}  // namespace nk::cuda
