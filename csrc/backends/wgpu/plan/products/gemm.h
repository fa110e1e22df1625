#pragma once

#include "backends/wgpu/plan/products/gemm_sums.h"

namespace nk::wgpu {

// The steps for a (batch..., m, k) times b (batch..., k, n).
void add_product(Plan& plan, Destination destination, View a, View b);

}  // namespace nk::wgpu
