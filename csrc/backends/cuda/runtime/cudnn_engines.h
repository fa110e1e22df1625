#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "backends/cuda/plan/plan.h"
#include "backends/cuda/runtime/cudnn_descriptor.h"

namespace nk::cuda::dnn {

// Of x, w and y.
using Addresses = std::array<void*, 3>;

// One of cuDNN's ways to compute a problem, ready to run.
struct Engine {
  Descriptor plan;
  std::size_t workspace_bytes;
  bool is_deterministic;

  // The addresses are those of the tensors whose ids are 1, 2, and so on.
  void enqueue(Handle handle, std::span<void* const> addresses, void* workspace) const;
};

int library_dtype(DType dtype);
// It is not yet finalized.
Descriptor describe_tensor(int dtype, const Dims& shape, const Dims& strides, std::int64_t id,
                           std::int64_t alignment);

// The engine that cuDNN expects to be fastest. Throws UnsupportedError if it has none.
Engine first_engine(Handle handle, const Descriptor& graph);

// The few engines that cuDNN expects to be fastest, among those whose arithmetic keeps our promises
// and whose workspace fits. Throws UnsupportedError if there are none.
std::vector<Engine> find_engines(Handle handle, const ConvolutionProblem& problem,
                                 std::size_t most_workspace_bytes);

[[noreturn]] void fail_for_lack_of_engines(const ConvolutionProblem& problem,
                                           std::string_view last_failure);

}  // namespace nk::cuda::dnn
