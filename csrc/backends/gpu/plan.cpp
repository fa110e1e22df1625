#include "backends/gpu/plan.h"

#include <algorithm>
#include <numeric>

namespace nk::gpu {

void Plan::add(const Operation::Kind& kind, const Views& outputs, const Views& inputs) {
  const Operation operation =
      normalize({kind, {outputs.begin(), outputs.end()}, {inputs.begin(), inputs.end()}});
  Views operands;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    operands.push_back({operation.outputs[i], outputs[i].slot});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back({operation.inputs[i], inputs[i].slot});
  }
  add_normalized(operation.kind, operands);
}

void Plan::add_copy(const View& destination, const View& source) {
  add(Map{cast_program(source.dtype, destination.dtype)}, {destination}, {source});
}

Slot Plan::add_scratch(std::size_t bytes) {
  check_scratch(bytes);
  if (scratch_in_use_ == scratch_bytes.size()) scratch_bytes.push_back(0);
  scratch_bytes[scratch_in_use_] = std::max(scratch_bytes[scratch_in_use_], bytes);
  return {Slot::Group::scratch, scratch_in_use_++};
}

View Plan::add_scratch(DType dtype, const Dims& shape) {
  Dims order(shape.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  return add_scratch(dtype, shape, order);
}

View Plan::add_scratch(DType dtype, const Dims& shape, const Dims& order) {
  Dims strides = dense_strides(shape, order);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return {{dtype, shape, strides, true}, add_scratch(element_count(shape) * itemsize(dtype))};
}

}  // namespace nk::gpu
