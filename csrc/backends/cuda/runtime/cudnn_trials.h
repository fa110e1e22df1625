#pragma once

#include "backends/cuda/runtime/context.h"
#include "backends/cuda/runtime/cudnn_engines.h"

namespace nk::cuda::dnn {

// Runs the likeliest engines on memory of its own, and returns the best. Needs a Context::Scope,
// and waits for the device. Throws UnsupportedError if none will do.
Engine choose_engine(const Context& context, Handle handle, const ConvolutionProblem& problem);

}  // namespace nk::cuda::dnn
