#pragma once

#include "backends/cuda/plan/products/tail.h"

namespace nk::cuda {

// Appends kernels of ours, which read the int8 b as it is.
void add_quantized_product(Plan& plan, const TailedProduct& product);

// The same for a Gemm, whose `operands` lack the quantization. With many rows, the library's
// kernels are faster, and take a converted part of b at a time.
void add_quantized_gemm(Plan& plan, const Gemm& gemm, const Views& operands,
                        const gpu::Quantization& quantization);

}  // namespace nk::cuda
