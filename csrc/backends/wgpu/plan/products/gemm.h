#pragma once

#include "backends/wgpu/plan/products/gemm_sums.h"
#include "backends/wgpu/plan/products/gemm_tile.h"

namespace nk::wgpu {

// The steps for a (batch..., m, k) times b (batch..., k, n).
void add_product(Plan& plan, Destination destination, View a, View b);

// Of one pair of matrices, with this tiling. The operands are the output, a and b.
void add_tiled_product(Plan& plan, const Tiling& tiling, const Views& operands);

}  // namespace nk::wgpu
