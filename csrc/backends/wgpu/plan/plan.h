#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/wgpu/runtime/runtime.h"

namespace nk::wgpu {

// An operand as a step sees it. A step may change the shape, the strides and the dtype, so long as
// the dtype keeps its size.
struct View : Operand {
  // The position of its Buffer among the outputs, the inputs and the scratch blocks.
  std::size_t argument;
  // The first such position with the same handle.
  std::size_t buffer;
  // Elements from the Buffer's first to the view's.
  std::int64_t offset = 0;
};

// One dispatch, with what each launch must fill in.
struct Step {
  // The offset of a Buffer, in elements, is added to word `word` of the parameters.
  struct Start {
    std::size_t word;
    std::size_t argument;
    int log2_itemsize;
  };
  // Two words from `word` take a run-time scalar.
  struct Scalar {
    std::size_t word;
    std::size_t slot;
  };

  std::shared_ptr<const Pipeline> pipeline;
  Grid grid;
  // The argument behind each binding.
  std::vector<std::size_t> buffers;
  std::vector<std::uint32_t> parameters;
  std::vector<Start> starts;
  std::vector<Scalar> scalars;
};

// Every wgpu kernel is a list of steps, each of which a Shader adds.
class Plan final : public Kernel {
 public:
  Plan(Runtime& runtime, const Operation& operation);

  // A new row-major block for steps to pass values through.
  View add_scratch(DType dtype, const Dims& shape);
  // Lets later steps reuse this block, and those that were added after it.
  void release_scratch(const View& first);

  void launch(const Arguments& arguments) const override;

  Runtime& runtime;
  std::vector<View> outputs;
  std::vector<View> inputs;
  std::vector<Step> steps;

 private:
  std::size_t scratch_in_use_ = 0;
};

}  // namespace nk::wgpu
