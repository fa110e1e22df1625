#include <algorithm>
#include <span>

#include "backends/gpu/tiled_map.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/program_text.h"

namespace nk::wgpu {
namespace {

constexpr std::size_t kSmallMapRank = 3;
// Tiles would be mostly idle on shorter axes, whose neighbours the cache holds anyway.
constexpr gpu::TilingRule kTiling{.shortest_side = 16, .longest_stride = 1};
// How many patches lie side by side in a tile. See kernels_wgsl/maps/map_tiles.wgsl.
constexpr std::int64_t kTileStrips = 2;

// A vector of the widest operand, or more if that is what fills a word of the narrowest output.
// Stores that cannot be vectors are slow unless neighbouring threads make them close together.
std::int64_t choose_lanes(std::span<const View> outputs, std::span<const View> inputs) {
  std::int64_t word_lanes = 1;
  for (const View& output : outputs) word_lanes = std::max(word_lanes, 4 / itemsize(output.dtype));
  const std::int64_t lanes =
      std::max(word_lanes, std::min(vector_lanes(outputs), vector_lanes(inputs)));
  const auto takes_vectors = [&](const View& output) {
    return is_packed(output, 0, output.shape.size(), lanes);
  };
  return std::ranges::all_of(outputs, takes_vectors) ? lanes : word_lanes;
}

Shader map_shader(Plan& plan, const Map& map, const Views& operands, std::int64_t lanes,
                  std::size_t least_rank, bool tiled) {
  const auto outputs = std::span(operands).first(map.program.outputs.size());
  const auto inputs = std::span(operands).subspan(outputs.size());
  Shader shader(plan);
  const Dims& shape = operands[0].shape;
  Axes axes(shader, "all", shape, 0, shape.size(), least_rank);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    axes.write(text("out", i), outputs[i], lanes);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    axes.read(text("in", i), inputs[i], lanes);
  }
  declare_program(shader, "evaluate", map.program, inputs);
  shader.include("maps/map.wgsl", {{"inputs", text(inputs.size())},
                                   {"outputs", text(outputs.size())},
                                   {"lanes", digits(lanes)},
                                   {"tiled", digits(tiled)}});
  return shader;
}

void add_run(Plan& plan, const Map& map, const Views& operands, std::int64_t first,
             std::int64_t end, std::int64_t lanes) {
  Shader shader =
      map_shader(plan, map, operands, lanes, end - first < kSmallWork ? kSmallMapRank : 1, false);
  shader.parameter("first", first);
  shader.parameter("end", end);
  shader.dispatch(ceil_div(end - first, lanes * kWorkgroupSize));
}

void add_tiles(Plan& plan, const Map& map, const Views& operands, std::size_t axis,
               std::int64_t lanes) {
  const Dims& shape = operands[0].shape;
  const std::int64_t strips = lanes == 1 ? 4 : kTileStrips;
  const Dims tiles = gpu::tile_counts(shape, axis, kWorkgroupSize / 4 / strips, 4 * strips * lanes);

  Shader shader = map_shader(plan, map, operands, lanes, 1, true);
  shader.parameter("columns", shape.back());
  shader.parameter("rows", shape[axis]);
  shader.parameter("row_span", contiguous_strides(shape)[axis]);
  shader.parameter("tiles_across", tiles.back());
  shader.parameter("tiles_down", tiles[axis]);
  shader.include("maps/map_tiles.wgsl", {{"lanes", digits(lanes)}, {"strips", digits(strips)}});
  shader.dispatch(element_count(tiles));
}

}  // namespace

void add_steps(Plan& plan, const Map& map, const Views& operands) {
  const Dims& shape = operands[0].shape;
  const std::int64_t count = element_count(shape);
  if (count < kSmallWork) return add_run(plan, map, operands, 0, count, 1);

  const auto outputs = std::span(operands).first(map.program.outputs.size());
  const auto inputs = std::span(operands).subspan(outputs.size());
  const std::int64_t lanes = choose_lanes(outputs, inputs);
  if (const auto axis = gpu::transposed_axis(inputs, kTiling)) {
    const std::int64_t tile_lanes = std::min<std::int64_t>(lanes, 4);
    return add_tiles(plan, map, operands, *axis, shape.back() % tile_lanes == 0 ? tile_lanes : 1);
  }
  const std::int64_t whole = count / lanes * lanes;
  add_run(plan, map, operands, 0, whole, lanes);
  if (whole < count) add_run(plan, map, operands, whole, count, 1);
}

}  // namespace nk::wgpu
