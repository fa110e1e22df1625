#include "backends/cuda/plan/plan.h"

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {

void Plan::add_with_scalars(const Operation::Kind& kind, const Views& outputs, const Views& inputs,
                            std::span<const ScalarBits> scalars) {
  const std::size_t first = steps.size();
  add(kind, outputs, inputs);
  for (Step& step : std::span(steps).subspan(first)) {
    if (step.scalars.empty()) step.scalars.assign(scalars.begin(), scalars.end());
  }
}

void Plan::add_normalized(const Operation::Kind& kind, const Views& operands) {
  std::visit([&](const auto& alternative) { add_steps(*this, alternative, operands); }, kind);
}

Plan make_plan(const Operation& operation, const Target& target) {
  const Views operands = gpu::views_of(operation);
  const auto first_input = operands.begin() + std::ssize(operation.outputs);
  Plan plan(target);
  plan.add(operation.kind, {operands.begin(), first_input}, {first_input, operands.end()});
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
