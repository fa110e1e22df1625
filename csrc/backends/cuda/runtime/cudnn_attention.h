#pragma once

#include <vector>

#include "backends/cuda/runtime/cudnn_engines.h"

namespace nk::cuda::dnn {

// Throws UnsupportedError if this version of the library is not known to compute it rightly.
Descriptor describe_attention(Handle handle, const AttentionProblem& problem);

// What that graph reads from the host. Their ids follow the tensors', and the first is the scale.
std::vector<ScalarBits> attention_numbers(const AttentionProblem& problem);

}  // namespace nk::cuda::dnn
