#pragma once

#include "backends/cuda/plan/plan.h"
#include "backends/gpu/sort.h"

namespace nk::cuda {

void add_pair_sort(Plan& plan, const gpu::PairSort& sort);

}  // namespace nk::cuda
