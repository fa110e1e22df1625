#pragma once

#include "backends/gpu/sort.h"
#include "backends/wgpu/plan/plan.h"

namespace nk::wgpu {

void add_pair_sort(Plan& plan, const gpu::PairSort& sort);

}  // namespace nk::wgpu
