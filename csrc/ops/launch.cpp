#include "ops/launch.h"

#include "ops/context.h"
#include "ops/shapes.h"

namespace nk {
namespace {

void describe_layout(Operand& operand, const Array& array) {
  operand.dtype = array.dtype();
  operand.shape = array.shape();
  operand.strides = array.strides();
}

}  // namespace

Launch& Launch::output(const Array& array) {
  device_ = array.device();
  describe_layout(operation_.outputs.emplace_back(), array);
  outputs_.push_back(array.buffer());
  return *this;
}

Launch& Launch::input(const Array& array) {
  describe_layout(operation_.inputs.emplace_back(), array);
  inputs_.push_back(array.buffer());
  return *this;
}

Launch& Launch::input(const Array& array, const Dims& shape) {
  if (array.shape() == shape) return input(array);
  operation_.inputs.push_back({array.dtype(), shape, broadcast_strides(array, shape)});
  inputs_.push_back(array.buffer());
  return *this;
}

Launch& Launch::scalar(ScalarBits value) {
  scalars_.push_back(value);
  return *this;
}

void Launch::describe_addresses() {
  SmallVector<void*, 8> handles;
  const auto describe = [&](Operand& operand, Buffer buffer) {
    if (device_.kind == DeviceKind::cuda) {
      operand.aligned = reinterpret_cast<std::uintptr_t>(buffer.address()) % kVectorBytes == 0;
      return;
    }
    operand.aligned = buffer.offset % kVectorBytes == 0;
    handles.push_back(buffer.handle);
    operand.shares_handle_with =
        static_cast<std::uint8_t>(std::ranges::find(handles, buffer.handle) - handles.begin());
  };
  for (std::size_t i = 0; i < outputs_.size(); ++i) describe(operation_.outputs[i], outputs_[i]);
  for (std::size_t i = 0; i < inputs_.size(); ++i) describe(operation_.inputs[i], inputs_[i]);
}

void Launch::run() {
  if (element_count(operation_.outputs[0].shape) == 0) return;
  if (!device_.is_cpu()) describe_addresses();
  Context& device = context(device_);
  const std::shared_ptr<const Kernel> kernel = device.kernel_for(operation_);

  SmallVector<std::shared_ptr<void>, 4> blocks;
  SmallVector<Buffer, 4> scratch;
  for (const std::size_t bytes : kernel->scratch_bytes) {
    scratch.push_back({blocks.emplace_back(device.pool().allocate(bytes)).get()});
  }
  kernel->launch({outputs_, inputs_, scalars_, scratch});
}

}  // namespace nk
