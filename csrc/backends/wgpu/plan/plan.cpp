#include "backends/wgpu/plan/plan.h"

#include <cstring>

#include "backends/wgpu/plan/kernels.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

class Dispatches final : public Kernel {
 public:
  Dispatches(Stream& stream, std::vector<Step> steps) : stream_(stream), steps_(std::move(steps)) {}

  void launch(const Arguments& arguments) const override {
    SmallVector<Buffer, 8> buffers;
    for (const auto group : {arguments.outputs, arguments.inputs, arguments.scratch}) {
      buffers.append(group.begin(), group.end());
    }

    const auto lock = stream_.lock();
    for (const Step& step : steps_) {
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
      stream_.dispatch(*step.pipeline, std::move(blocks), words, step.grid);
    }
  }

 private:
  Stream& stream_;
  std::vector<Step> steps_;
};

}  // namespace

Plan::Plan(Runtime& runtime, const Operation& operation)
    : runtime(runtime), output_count_(operation.outputs.size()) {
  for (const Operand& x : operation.outputs) first_with_handle_.push_back(x.shares_handle_with);
  for (const Operand& x : operation.inputs) first_with_handle_.push_back(x.shares_handle_with);
}

void Plan::add_normalized(const Operation::Kind& kind, const Views& operands) {
  std::visit([&](const auto& alternative) { add_steps(*this, alternative, operands); }, kind);
}

std::size_t Plan::argument(const Slot& slot) const {
  if (slot.group == Slot::Group::output) return slot.index;
  return slot.index +
         (slot.group == Slot::Group::input ? output_count_ : first_with_handle_.size());
}

std::size_t Plan::bound_argument(const Slot& slot) const {
  return slot.group == Slot::Group::scratch ? argument(slot) : first_with_handle_[argument(slot)];
}

std::unique_ptr<Kernel> Plan::finish() {
  auto kernel = std::make_unique<Dispatches>(runtime.stream, std::move(steps));
  kernel->scratch_bytes = std::move(scratch_bytes);
  return kernel;
}

void Plan::check_scratch(std::size_t bytes) const {
  if (bytes > runtime.largest_block()) {
    fail<UnsupportedError>("this needs ", byte_count_text(bytes), " of working memory, past the ",
                           byte_count_text(runtime.largest_block()), " that wgpu can bind here");
  }
}

}  // namespace nk::wgpu
