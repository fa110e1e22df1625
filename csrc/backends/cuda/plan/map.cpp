#include <algorithm>

#include "backends/cuda/plan/kernel_builder.h"
#include "backends/gpu/tiled_map.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kBytesInFlight = 32;
// With a shorter side, most of a tile's threads would idle.
constexpr gpu::TilingRule kTiling{.shortest_side = 12};
constexpr std::int64_t kSharedBytes = 40 << 10;

KernelCall tiled_map(const Program& program, const Views& operands, std::size_t row_axis) {
  const Dims& shape = operands[0].shape;
  const std::size_t column_axis = shape.size() - 1;
  const auto tile_bytes = [](std::int64_t side) { return side * (side + 1); };

  std::vector<Access> accesses(operands.size(), Access::strided);
  std::int64_t staged_bytes = 0;
  for (std::size_t i = program.outputs.size(); i < operands.size(); ++i) {
    const std::int64_t with_this = staged_bytes + itemsize(operands[i].dtype);
    if (gpu::transposed_axis(operands[i], kTiling) == row_axis &&
        with_this * tile_bytes(32) <= kSharedBytes) {
      accesses[i] = Access::staged;
      staged_bytes = with_this;
    }
  }
  const bool is_roomy = std::min(shape[row_axis], shape[column_axis]) > 32;
  const std::int64_t side = is_roomy && staged_bytes * tile_bytes(64) <= kSharedBytes ? 64 : 32;

  const Dims tiles = gpu::tile_counts(shape, row_axis, side, side);
  std::vector<Dims> strides;
  for (const View& operand : operands) strides.push_back(operand.strides);
  for (const std::size_t axis : {row_axis, column_axis}) {
    strides.emplace_back(shape.size(), 0)[axis] = 1;
    for (Dims& per_tile : strides) per_tile[axis] *= side;
  }

  KernelBuilder kernel("maps/tiled_map", operands);
  kernel.define("rank", shape.size());
  kernel.define("tile", side);
  kernel.define_operands(program.outputs.size(), accesses);
  kernel.define_program("program", program);
  kernel.push(shape[row_axis]);
  kernel.push(shape[column_axis]);
  kernel.push_strides(row_axis);
  kernel.push_strides(column_axis);
  kernel.push_axes(tiles, strides);
  return kernel.finish({element_count(tiles)}, {kBlockThreads});
}

KernelCall linear_map(const Program& program, const Views& operands) {
  const Dims& shape = operands[0].shape;
  const std::size_t last = shape.size() - 1;
  const auto outputs = std::span(operands).first(program.outputs.size());
  const auto inputs = std::span(operands).subspan(outputs.size());

  const auto suits = [&](std::int64_t lanes) {
    return (last == 0 || shape[last] % lanes == 0) &&
           std::ranges::all_of(outputs, [&](const View& output) {
             return access_along(output, last, lanes) == Access::packed;
           });
  };
  std::int64_t lanes = widest_lanes(operands, last);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  const std::int64_t unroll =
      std::min<std::int64_t>(packs_in_flight(inputs, lanes, kBytesInFlight), 4);

  std::vector<Access> accesses;
  for (const View& operand : operands) accesses.push_back(access_along(operand, last, lanes));

  KernelBuilder kernel("maps/map", operands);
  kernel.define("rank", shape.size());
  kernel.define("lanes", lanes);
  kernel.define("unroll", unroll);
  kernel.define_operands(outputs.size(), accesses);
  kernel.define_program("program", program);
  kernel.push(element_count(shape));
  kernel.push_axes(0, shape.size());
  return kernel.finish({ceil_div(element_count(shape), kBlockThreads * lanes * unroll)},
                       {kBlockThreads});
}

}  // namespace

void add_steps(Plan& plan, const Map& map, const Views& operands) {
  const auto inputs = std::span(operands).subspan(map.program.outputs.size());
  const auto axis = gpu::transposed_axis(inputs, kTiling);
  plan.steps.push_back(
      {axis ? tiled_map(map.program, operands, *axis) : linear_map(map.program, operands)});
}

}  // namespace nk::cuda
