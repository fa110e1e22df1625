#include "backends/cuda/plan/plan.h"

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {

void Plan::add(const Operation::Kind& kind, const Views& outputs, const Views& inputs) {
  Operation operation{kind, {outputs.begin(), outputs.end()}, {inputs.begin(), inputs.end()}};
  operation = normalize(std::move(operation));
  Views operands;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    operands.push_back({operation.outputs[i], outputs[i].slot});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back({operation.inputs[i], inputs[i].slot});
  }
  std::visit([&](const auto& alternative) { plan_steps(*this, alternative, operands); }, kind);
}

void Plan::add_copy(const View& destination, const View& source) {
  add(Map{cast_program(source.dtype, destination.dtype)}, {destination}, {source});
}

Slot Plan::add_scratch(std::size_t bytes) {
  scratch_bytes.push_back(bytes);
  return {Slot::Group::scratch, scratch_bytes.size() - 1};
}

View Plan::add_scratch(DType dtype, const Dims& shape, const Dims& order) {
  Dims strides = dense_strides(shape, order);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return {{dtype, shape, strides, true}, add_scratch(element_count(shape) * itemsize(dtype))};
}

Plan make_plan(const Operation& operation, const Target& target) {
  const auto views = [](const auto& operands, Slot::Group group) {
    Views bound;
    for (const Operand& operand : operands) bound.push_back({operand, {group, bound.size()}});
    return bound;
  };
  Plan plan{target};
  plan.add(operation.kind, views(operation.outputs, Slot::Group::output),
           views(operation.inputs, Slot::Group::input));
  return plan;
}

MultiplyAdds plan_multiply_adds(const Target& target) {
  constexpr std::int64_t kChains = 8;
  constexpr std::int64_t kRounds = 1 << 15;
  const std::int64_t blocks = 16 * target.processors;
  KernelBuilder kernel("maps/multiply_adds", {});
  kernel.define("chains", kChains);
  kernel.use_scalars(1);
  kernel.push(kRounds);
  return {kernel.finish({blocks}, {kBlockThreads}),
          static_cast<double>(2 * kChains * kRounds * blocks * kBlockThreads)};
}

}  // namespace nk::cuda
