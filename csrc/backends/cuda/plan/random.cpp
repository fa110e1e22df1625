#include <algorithm>

#include "backends/cuda/plan/kernel_builder.h"
#include "core/operations/random_blocks.h"

namespace nk::cuda {
namespace {

// Each lane is another copy of the program to compile.
constexpr std::int64_t kMostLanes = 8;

}  // namespace

void add_steps(Plan& plan, const Random& random, const Views& operands) {
  Dims shape = operands[0].shape;
  const std::size_t last = shape.size() - 1;
  const std::int64_t per_block = 4 / random.words;
  const std::optional<std::size_t> axis = block_sharing_axis(random, shape);
  const bool lanes_share = axis == last;
  const bool packs_share = axis && !lanes_share;

  const auto suits = [&](std::int64_t lanes) {
    return (last == 0 || shape[last] % lanes == 0) &&
           access_along(operands[0], last, lanes) == Access::packed;
  };
  // Arithmetic limits a draw that takes more bits than it stores, and more lanes share its set-up.
  const std::int64_t vectors =
      random.words > 1 && 4 * random.words > itemsize(operands[0].dtype) ? 2 : 1;
  std::int64_t lanes = std::min(vectors * widest_lanes(operands, last), kMostLanes);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  if (lanes_share) lanes = std::max(lanes, per_block);

  std::vector<Access> accesses;
  std::vector<Dims> strides;
  for (const View& operand : operands) {
    accesses.push_back(access_along(operand, last, lanes));
    strides.push_back(operand.strides);
  }
  strides.push_back(random.positions);
  std::string words;
  for (std::size_t word = 0; word < random.words; ++word) {
    words += text("X(x", operands.size() - 1 + word, ", ", word, ") ");
  }

  KernelBuilder kernel("maps/random", operands, reach(shape, random.positions).highest);
  kernel.define("rank", shape.size());
  kernel.define("lanes", lanes);
  kernel.define("per_block", per_block);
  kernel.define("sharing", lanes_share ? "lanes" : packs_share ? "packs" : "none");
  kernel.define("words", words);
  kernel.define_operands(1, accesses);
  kernel.define_program("program", random.program);
  kernel.use_scalars(Random::kStateScalars);
  for (const Dims& each : strides) kernel.push(packs_share ? each[*axis] : 0);
  if (packs_share) {
    shape[*axis] /= per_block;
    for (Dims& each : strides) each[*axis] *= per_block;
  }
  kernel.push(element_count(shape));
  kernel.push_axes(shape, strides);
  plan.steps.push_back(
      {kernel.finish({ceil_div(element_count(shape), kBlockThreads * lanes)}, {kBlockThreads})});
}

}  // namespace nk::cuda
