#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// The steps of a Gemm whose b is int8.
void add_quantized_product(Plan& plan, const Gemm& gemm, Views operands);

}  // namespace nk::cuda
