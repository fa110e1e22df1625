#include "backends/wgpu/runtime/on_host.h"

#include <algorithm>

namespace nk::wgpu {
namespace {

// Operands cross without gaps, one after another, through one scratch block.
class HostKernel final : public Kernel {
 public:
  HostKernel(Backend& device, nk::Context& host, const Operation& operation)
      : device_(device), host_(host), operation_(operation) {
    scratch_bytes = {0};
    for (Operand& output : operation_.outputs) add_copy(output, false);
    for (Operand& input : operation_.inputs) add_copy(input, true);
  }

  void launch(const Arguments& arguments) const override {
    const std::size_t output_count = arguments.outputs.size();
    const auto crossing = arguments.scratch.first(1);
    std::vector<std::shared_ptr<void>> blocks;
    std::vector<Buffer> buffers;
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      buffers.push_back({blocks.emplace_back(host_.pool().allocate(bytes_[i])).get()});
      if (i < output_count) continue;
      copies_[i]->launch({crossing, arguments.inputs.subspan(i - output_count, 1)});
      device_.download(buffers[i].handle, crossing[0], bytes_[i]);
    }
    Operation operation = operation_;
    host_.launch(operation, std::span(buffers).first(output_count),
                 std::span(buffers).subspan(output_count), arguments.scalars);
    for (std::size_t i = 0; i < output_count; ++i) {
      device_.upload(crossing[0].handle, buffers[i].handle, bytes_[i]);
      copies_[i]->launch({arguments.outputs.subspan(i, 1), crossing});
    }
  }

 private:
  // Gives the operand the layout that it has on the host.
  void add_copy(Operand& x, bool is_input) {
    const Operand gapless{x.dtype, x.shape, contiguous_strides(x.shape), true};
    copies_.push_back(
        device_.prepare(is_input ? copy_operation(gapless, x) : copy_operation(x, gapless)));
    bytes_.push_back(x.size() * itemsize(x.dtype));
    scratch_bytes[0] = std::max(scratch_bytes[0], bytes_.back());
    x = {gapless.dtype, gapless.shape, gapless.strides};
  }

  Backend& device_;
  nk::Context& host_;
  Operation operation_;
  // For the outputs, then the inputs.
  std::vector<std::unique_ptr<Kernel>> copies_;
  std::vector<std::size_t> bytes_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_on_host(Backend& device, nk::Context& host,
                                        const Operation& operation) {
  return std::make_unique<HostKernel>(device, host, operation);
}

}  // namespace nk::wgpu
