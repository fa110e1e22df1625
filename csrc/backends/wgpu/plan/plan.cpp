#include "backends/wgpu/plan/plan.h"

#include <algorithm>
#include <cstring>

#include "core/support/error.h"

namespace nk::wgpu {

Plan::Plan(Runtime& runtime, const Operation& operation) : runtime(runtime) {
  std::size_t argument = 0;
  for (const Operand& x : operation.outputs) {
    outputs.push_back({x, argument++, x.shares_handle_with});
  }
  for (const Operand& x : operation.inputs) inputs.push_back({x, argument++, x.shares_handle_with});
}

View Plan::add_scratch(DType dtype, const Dims& shape) {
  const auto bytes = static_cast<std::size_t>(element_count(shape) * itemsize(dtype));
  if (bytes > runtime.largest_block()) {
    fail<UnsupportedError>("this needs ", byte_count_text(bytes), " of working memory, past the ",
                           byte_count_text(runtime.largest_block()), " that wgpu can bind here");
  }
  if (scratch_in_use_ == scratch_bytes.size()) scratch_bytes.push_back(0);
  scratch_bytes[scratch_in_use_] = std::max(scratch_bytes[scratch_in_use_], bytes);
  const std::size_t argument = outputs.size() + inputs.size() + scratch_in_use_++;
  return {{dtype, shape, contiguous_strides(shape), true}, argument, argument};
}

void Plan::release_scratch(const View& first) {
  scratch_in_use_ = first.argument - outputs.size() - inputs.size();
}

void Plan::launch(const Arguments& arguments) const {
  SmallVector<Buffer, 8> buffers;
  for (const auto group : {arguments.outputs, arguments.inputs, arguments.scratch}) {
    buffers.append(group.begin(), group.end());
  }

  const auto lock = runtime.stream.lock();
  for (const Step& step : steps) {
    TrackedBuffers blocks;
    for (const std::size_t argument : step.buffers) {
      blocks.push_back(static_cast<TrackedBuffer*>(buffers[argument].handle));
    }
    SmallVector<std::uint32_t, 64> words(step.parameters.begin(), step.parameters.end());
    for (const auto& [word, argument, log2_itemsize] : step.starts) {
      words[word] += static_cast<std::uint32_t>(buffers[argument].offset >> log2_itemsize);
    }
    for (const auto& [word, slot] : step.scalars) {
      std::memcpy(&words[word], &arguments.scalars[slot], sizeof(ScalarBits));
    }
    runtime.stream.dispatch(*step.pipeline, std::move(blocks), words, step.grid);
  }
}

}  // namespace nk::wgpu
