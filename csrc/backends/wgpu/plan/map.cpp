#include <algorithm>
#include <cstdlib>
#include <optional>

#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/program_text.h"

namespace nk::wgpu {
namespace {

constexpr std::size_t kSmallMapRank = 3;
// Tiles would be mostly idle on shorter axes, whose neighbours the cache holds anyway.
constexpr std::int64_t kShortestTiledAxis = 16;
// How many patches lie side by side in a tile. See kernels_wgsl/maps/map_tiles.wgsl.
constexpr std::int64_t kTileStrips = 2;

// A vector of the widest operand, or more if that is what fills a word of the narrowest output.
std::int64_t choose_lanes(const Plan& plan) {
  std::int64_t lanes = std::min(vector_lanes(plan.outputs), vector_lanes(plan.inputs));
  for (const View& output : plan.outputs) lanes = std::max(lanes, 4 / itemsize(output.dtype));
  return lanes;
}

// An axis along which an input is contiguous, if the output runs across it.
std::optional<std::size_t> transposed_axis(const Plan& plan) {
  for (const View& input : plan.inputs) {
    if (std::abs(input.strides.back()) <= 1 || input.shape.back() < kShortestTiledAxis) continue;
    for (std::size_t axis = 0; axis + 1 < input.shape.size(); ++axis) {
      if (std::abs(input.strides[axis]) == 1 && input.shape[axis] >= kShortestTiledAxis)
        return axis;
    }
  }
  return std::nullopt;
}

Shader map_shader(Plan& plan, const Map& map, std::int64_t lanes, std::size_t least_rank,
                  bool tiled) {
  Shader shader(plan);
  const Dims& shape = plan.outputs[0].shape;
  Axes axes(shader, "all", shape, 0, shape.size(), least_rank);
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    axes.write(text("out", i), plan.outputs[i], lanes);
  }
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    axes.read(text("in", i), plan.inputs[i], lanes);
  }
  declare_program(shader, "evaluate", map.program, plan.inputs);
  shader.include("maps/map.wgsl", {{"inputs", text(plan.inputs.size())},
                                   {"outputs", text(plan.outputs.size())},
                                   {"lanes", digits(lanes)},
                                   {"tiled", digits(tiled)}});
  return shader;
}

void add_run(Plan& plan, const Map& map, std::int64_t first, std::int64_t end, std::int64_t lanes) {
  Shader shader = map_shader(plan, map, lanes, end - first < kSmallWork ? kSmallMapRank : 1, false);
  shader.parameter("first", first);
  shader.parameter("end", end);
  shader.dispatch(ceil_div(end - first, lanes * kWorkgroupSize));
}

void add_tiles(Plan& plan, const Map& map, std::size_t axis, std::int64_t lanes) {
  const Dims& shape = plan.outputs[0].shape;
  const std::int64_t columns = shape.back();
  const std::int64_t rows = shape[axis];
  const std::int64_t row_span = contiguous_strides(shape)[axis];
  const std::int64_t strips = lanes == 1 ? 4 : kTileStrips;
  const std::int64_t tile_rows = kWorkgroupSize / 4 / strips;
  const std::int64_t tiles_across = ceil_div(columns, 4 * strips * lanes);
  const std::int64_t tiles_down = ceil_div(rows, tile_rows);

  Shader shader = map_shader(plan, map, lanes, 1, true);
  shader.parameter("columns", columns);
  shader.parameter("rows", rows);
  shader.parameter("row_span", row_span);
  shader.parameter("tiles_across", tiles_across);
  shader.parameter("tiles_down", tiles_down);
  shader.include("maps/map_tiles.wgsl", {{"lanes", digits(lanes)}, {"strips", digits(strips)}});
  shader.dispatch(element_count(shape) / columns / rows * tiles_across * tiles_down);
}

}  // namespace

void add_steps(Plan& plan, const Map& map) {
  const Dims& shape = plan.outputs[0].shape;
  const std::int64_t count = element_count(shape);
  if (count < kSmallWork) return add_run(plan, map, 0, count, 1);

  const std::int64_t lanes = choose_lanes(plan);
  if (const auto axis = transposed_axis(plan)) {
    const std::int64_t tile_lanes = std::min<std::int64_t>(lanes, 4);
    return add_tiles(plan, map, *axis, shape.back() % tile_lanes == 0 ? tile_lanes : 1);
  }
  const std::int64_t whole = count / lanes * lanes;
  add_run(plan, map, 0, whole, lanes);
  if (whole < count) add_run(plan, map, whole, count, 1);
}

}  // namespace nk::wgpu
