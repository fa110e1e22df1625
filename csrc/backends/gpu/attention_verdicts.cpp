#include <algorithm>

#include "backends/gpu/attention.h"

// A mask is usually shared by the heads, so it is cheaper to sum up each of its tiles once than to
// have every workgroup read it.
namespace nk::gpu {
namespace {

constexpr std::int64_t kFewestJudgedKeys = 512;

// The last two axes as a grid of whole tiles, followed by the two axes of a tile.
View in_tiles(View x, const Dims& grid, std::int64_t rows, std::int64_t columns) {
  const std::size_t first = x.shape.size() - 2;
  const std::int64_t row_stride = x.strides[first];
  const std::int64_t column_stride = x.strides.back();
  x.shape = grid;
  x.strides[first] *= rows;
  x.strides.back() *= columns;
  x.shape.push_back(rows);
  x.shape.push_back(columns);
  x.strides.push_back(row_stride);
  x.strides.push_back(column_stride);
  return x;
}

// The largest value of `element` in each tile. Tiles that repeat others are not read again.
View add_tile_maxima(Plan& plan, Program element, Views inputs) {
  const Dims grid = slice(inputs[0].shape, 0, inputs[0].shape.size() - 2);
  Dims distinct = inputs[0].shape;
  for (std::size_t axis = 0; axis < distinct.size(); ++axis) {
    if (std::ranges::all_of(inputs, [&](const View& x) { return x.strides[axis] == 0; }))
      distinct[axis] = 1;
  }
  for (View& input : inputs) input.shape = distinct;
  View maxima = plan.add_scratch(DType::float32, slice(distinct, 0, grid.size()));
  plan.add(Reduce{Reduction::max, std::move(element), cast_program(DType::float32, DType::float32)},
           {maxima}, inputs);
  maxima.shape = grid;
  return maxima;
}

ValueId float_constant(Program& program, float value) {
  return program.constant(ScalarBits::of(value), DType::float32);
}

// What the masks make of a score of 0, or the magnitude of that.
Program masked_zero(const Attention& attention, const Views& masks, bool takes_magnitude) {
  Program program;
  ValueId value = float_constant(program, 0);
  for (std::size_t i = 0; i < masks.size(); ++i)
    value = attention.masked(program, value, i, masks[i].dtype);
  program.outputs.push_back(takes_magnitude ? program.apply(ScalarOp::abs, value) : value);
  return program;
}

// From a tile's highest offset, its largest change, and the largest magnitudes that it reads.
Map verdict_of_maxima(std::size_t input_count) {
  Program program;
  const auto is_at_most = [&](std::size_t input, float bound) {
    const ValueId value = program.input(input, DType::float32);
    return program.apply(ScalarOp::less_equal, value, float_constant(program, bound));
  };
  ValueId is_far_below = is_at_most(0, -kFarBelow);
  for (std::size_t i = 2; i < input_count; ++i)
    is_far_below = program.apply(ScalarOp::logical_and, is_far_below, is_at_most(i, kLargestTame));
  const ValueId highest = program.input(0, DType::float32);
  const ValueId if_changed = program.select(is_far_below, highest, float_constant(program, 1));
  const ValueId is_unchanged = is_at_most(1, 0);
  program.outputs.push_back(program.select(is_unchanged, float_constant(program, 0), if_changed));
  return {std::move(program)};
}

}  // namespace

void add_mask_verdicts(Plan& plan, FusedAttention& fused, const AttentionTile& tile) {
  const Attention::Extents& n = fused.extents;
  Views masks;
  if (fused.bias) masks.push_back(*fused.bias);
  if (fused.keep) masks.push_back(*fused.keep);
  if (masks.empty() || n.keys < kFewestJudgedKeys) return;

  const std::size_t row_axis = fused.q.shape.size() - 2;
  const bool has_equal_rows =
      std::ranges::all_of(masks, [&](const View& x) { return x.strides[row_axis] == 0; });
  const std::int64_t rows = has_equal_rows ? n.queries : std::min(n.queries, tile.queries());
  Dims grid = fused.head_shape();
  grid.push_back(n.queries / rows);
  grid.push_back(n.keys / tile.keys());
  for (View& mask : masks) mask = in_tiles(mask, grid, rows, tile.keys());
  Views maxima{
      add_tile_maxima(plan, masked_zero({.is_literal = fused.is_literal}, masks, false), masks),
      add_tile_maxima(plan, masked_zero({}, masks, true), masks)};

  const auto add_magnitudes = [&](View x) {
    const std::int64_t width = x.shape.back();
    x = in_tiles(x, grid, tile.keys(), width);
    x.strides[row_axis + 1] = std::exchange(x.strides[row_axis], 0);
    Program magnitude;
    const ValueId value = magnitude.cast(magnitude.input(0, x.dtype), DType::float32);
    magnitude.outputs.push_back(magnitude.apply(ScalarOp::abs, value));
    maxima.push_back(add_tile_maxima(plan, std::move(magnitude), {x}));
  };
  // Bools hide a score whatever it is, and only the formula must multiply its value by 0.
  if (fused.bias) add_magnitudes(fused.k);
  if (fused.bias || fused.is_literal) add_magnitudes(fused.v);

  fused.verdicts = plan.add_scratch(DType::float32, grid);
  fused.judged_queries = grid[row_axis] * rows;
  plan.add(verdict_of_maxima(maxima.size()), {*fused.verdicts}, maxima);
}

}  // namespace nk::gpu
