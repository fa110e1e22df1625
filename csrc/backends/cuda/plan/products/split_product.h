#pragma once

#include "backends/cuda/plan/plan.h"

// Float32 products on float16 tensor cores: see kernels_cuda/products/split_layout.cuh.

namespace nk::cuda {

// Whether the card can split this product, and would be faster for it.
bool splitting_pays(const Target& target, const Views& operands);

// Appends the whole operation, with its bias, activation, alpha and beta. Any strides will do.
void add_split_product(Plan& plan, const Gemm& gemm, const Views& operands);

}  // namespace nk::cuda
