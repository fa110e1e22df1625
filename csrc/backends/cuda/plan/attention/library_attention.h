#pragma once

#include "backends/cuda/plan/plan.h"
#include "backends/gpu/attention.h"

namespace nk::cuda {

// Either pass through cuDNN. False, with nothing added, for what it does not take.
bool add_library_attention(Plan& plan, const Attention& attention,
                           const gpu::AttentionViews& views);

}  // namespace nk::cuda
