#pragma once

#include <cstdint>
#include <vector>

#include "backends/cuda/runtime/context.h"
#include "backends/cuda/runtime/cudnn_engines.h"

namespace nk::cuda::dnn {

// Measures an engine's error on a filter's gradient, whose sums run over the whole batch. No
// numerical note says how an engine splits them, and one that uses Winograd's transform has none.
class GradientProbe {
 public:
  static bool is_needed(const ConvolutionProblem& problem);

  // Fills x and dy with noise. Needs a Context::Scope.
  GradientProbe(const Context& context, const ConvolutionProblem& problem,
                const Addresses& addresses);

  // Relative, by norm, over a sample of the gradient that was last computed.
  double error() const;

 private:
  const Context& context_;
  const void* gradient_;
  // Between the elements that are checked.
  std::int64_t step_;
  std::vector<double> expected_;
};

}  // namespace nk::cuda::dnn
