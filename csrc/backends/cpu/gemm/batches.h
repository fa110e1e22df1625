#pragma once

#include "backends/cpu/gemm/layout.h"

// Small products that need no packing go straight to a microkernel. The general loops would take
// longer over each than it does.
namespace nk::cpu {

bool suits_one_group(const GemmLayout& layout, const Plan& plan, const TileShape& tile);

// The operands are those of the first product, and the output's rows are contiguous.
template <class T>
void multiply_batch(const GemmLayout& layout, const Plan& plan, const Microkernels<T>& kernels,
                    const T* left, const T* right, T* output);

}  // namespace nk::cpu
