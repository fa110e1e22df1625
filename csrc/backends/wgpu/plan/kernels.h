#pragma once

#include "backends/wgpu/plan/plan.h"
#include "core/support/error.h"

namespace nk::wgpu {

// One for each kind of operation, each in a file of its own.
void add_steps(Plan& plan, const Map& map);
void add_steps(Plan& plan, const Reduce& reduce);
void add_steps(Plan& plan, const Softmax& softmax);
void add_steps(Plan& plan, const Scan& scan);
void add_steps(Plan& plan, const Gemm& gemm);
void add_steps(Plan& plan, const Gather& gather);
void add_steps(Plan& plan, const Convolution& convolution);
void add_steps(Plan& plan, const Pooling& pooling);
void add_steps(Plan& plan, const Random& random);

}  // namespace nk::wgpu
