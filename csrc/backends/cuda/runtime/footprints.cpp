#include "backends/cuda/runtime/footprints.h"

namespace nk::cuda {

Footprints::Footprints(const Operation& operation, const Plan& plan)
    : takes_turns_(may_fault(operation.kind)) {
  const auto add = [&](const Operand& x, bool is_written) {
    const auto [lowest, highest] = reach(x.shape, x.strides);
    operands_.push_back({static_cast<std::uint64_t>(lowest * itemsize(x.dtype)),
                         static_cast<std::uint64_t>((highest + 1) * itemsize(x.dtype)),
                         is_written});
  };
  for (const Operand& output : operation.outputs) add(output, true);
  for (const Operand& input : operation.inputs) add(input, false);
  for (const Step& step : plan.steps) {
    if (const auto* call = std::get_if<KernelCall>(&step.action)) {
      counts_arrivals_ |= call->source.find("->arrivals") != std::string::npos;
    } else {
      // cuBLASLt keeps nothing on the device but the workspace that it is given.
      takes_turns_ |= !std::holds_alternative<LibraryProduct>(step.action);
    }
  }
}

std::vector<Footprint> Footprints::of(const Arguments& arguments,
                                      std::span<const std::size_t> scratch_bytes,
                                      DevicePointer state) const {
  std::vector<Footprint> all = operands_;
  auto next = all.begin();
  for (const auto buffers : {arguments.outputs, arguments.inputs}) {
    for (const Buffer& buffer : buffers) {
      next->begin += device_pointer(buffer.address());
      next++->end += device_pointer(buffer.address());
    }
  }
  const auto add_written = [&](DevicePointer begin, std::size_t bytes) {
    all.push_back({begin, begin + bytes, true});
  };
  for (std::size_t i = 0; i < scratch_bytes.size(); ++i)
    add_written(device_pointer(arguments.scratch[i].address()), scratch_bytes[i]);
  if (counts_arrivals_) add_written(state, 1);
  // No memory lies at the null address.
  if (takes_turns_) add_written(0, 1);
  return all;
}

}  // namespace nk::cuda
