#include "backends/cuda/plan/products/split_product.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr int kHopper = 90;
constexpr std::int64_t kTile = 128;
constexpr std::int64_t kStepDepth = 64;
constexpr std::int64_t kPieceLines = 32;
constexpr std::int64_t kUnroll = 4;
constexpr std::int64_t kMostParts = 16;
constexpr std::int64_t kStages = 3;
constexpr std::int64_t kProductThreads = 384;
// The stages' halves, and room for their barriers.
constexpr int kSplitSharedBytes = kStages * 2 * kTile * kStepDepth * 4 + 128;
constexpr std::int64_t kDoubtsBytes = kTile * kTile / 8 + 8;

// An operand as (batch..., lines, depth). A matrix that batches share is in it once.
struct Side : View {
  Side(View x, bool has_lines_last) : View(std::move(x)) {
    if (has_lines_last) {
      std::swap(shape[line_axis()], shape.back());
      std::swap(strides[line_axis()], strides.back());
    }
    for (std::size_t axis = 0; axis < line_axis(); ++axis) {
      if (strides[axis] == 0) shape[axis] = 1;
    }
  }

  std::size_t line_axis() const { return shape.size() - 2; }
  Dims batch_shape() const { return {shape.begin(), shape.end() - 2}; }
  std::int64_t tiles() const { return ceil_div(shape[line_axis()], kTile); }
  std::int64_t padded_lines() const { return element_count(batch_shape()) * tiles() * kTile; }

  // Along the batch axes, for something of which each matrix has `count`.
  Dims batch_strides(std::int64_t count) const {
    Dims steps = contiguous_strides(batch_shape());
    for (std::size_t axis = 0; axis < line_axis(); ++axis) {
      steps[axis] *= shape[axis] == 1 ? 0 : count;
    }
    return steps;
  }

  bool is_dense_in_depth() const {
    return strides[line_axis()] == 0 || std::abs(strides.back()) <= std::abs(strides[line_axis()]);
  }
  std::string_view order() const {
    if (!is_dense_in_depth()) return "lines";
    const bool is_packed =
        shape.back() % 4 == 0 && access_along(*this, line_axis() + 1, 4) == Access::packed;
    return is_packed ? "packed_depth" : "depth";
  }
};

struct Geometry {
  std::array<Side, 2> sides;
  std::int64_t depth;
  std::int64_t steps = ceil_div(depth, kStepDepth);
  std::int64_t part_depth = ceil_div(steps, kMostParts* kUnroll) * kUnroll * kStepDepth;
  std::int64_t parts = ceil_div(depth, part_depth);
  Dims batch_shape;
  std::int64_t tile_count = element_count(batch_shape) * sides[0].tiles() * sides[1].tiles();

  explicit Geometry(const Views& operands)
      : sides{Side(operands[1], false), Side(operands[2], true)},
        depth(operands[1].shape.back()),
        batch_shape(operands[0].shape.begin(), operands[0].shape.end() - 2) {}
};

// Each pair is a's and b's.
struct Scratch {
  std::array<Slot, 2> peaks;
  std::array<Slot, 2> lines;
  std::array<Slot, 2> slices;
  Slot doubts;
};

// In one block, since each costs an eager call a visit to the pool.
Scratch add_split_scratch(Plan& plan, const Geometry& geometry) {
  Slot next = plan.add_scratch(0);
  const auto take = [&](std::int64_t bytes) {
    const Slot taken = next;
    next.byte_offset += bytes;
    return taken;
  };
  const auto take_per_line = [&](std::int64_t bytes) {
    return std::array{take(geometry.sides[0].padded_lines() * bytes),
                      take(geometry.sides[1].padded_lines() * bytes)};
  };
  const Scratch scratch{take_per_line(4 * geometry.parts), take_per_line(8),
                        take_per_line(4 * geometry.steps * kStepDepth),
                        take(8 + geometry.tile_count * kDoubtsBytes)};
  plan.scratch_bytes[next.index] = next.byte_offset;
  return scratch;
}

// Defines what kernels_cuda/products/split_layout.cuh needs.
KernelBuilder split_kernel(std::string name, const Views& operands, const Geometry& geometry) {
  KernelBuilder kernel(std::move(name), operands, geometry.parts * geometry.part_depth);
  kernel.define("tile", kTile);
  kernel.define("step_depth", kStepDepth);
  kernel.define("doubts_bytes", kDoubtsBytes);
  return kernel;
}

// A kernel of kernels_cuda/products/split_pieces.cuh.
KernelCall over_pieces(std::string name, const Geometry& geometry, const Scratch& scratch) {
  const auto& [a, b] = geometry.sides;
  const auto pieces = [&](const Side& side) {
    return side.padded_lines() / kPieceLines * geometry.parts;
  };
  KernelBuilder kernel = split_kernel(std::move(name), {a, b}, geometry);
  for (const auto& pair : {scratch.peaks, scratch.lines, scratch.slices}) {
    for (const Slot& slot : pair) kernel.add_buffer(slot);
  }
  kernel.add_buffer(scratch.doubts);
  kernel.define("rank", a.shape.size());
  kernel.define("piece_lines", kPieceLines);
  kernel.define("unroll", kUnroll);
  kernel.define("a_order", a.order());
  kernel.define("b_order", b.order());
  for (const std::int64_t value : {geometry.depth, geometry.steps * kStepDepth, geometry.part_depth,
                                   geometry.parts, pieces(a)}) {
    kernel.push(value);
  }
  for (const Side& side : geometry.sides) {
    const std::size_t lines = side.line_axis();
    kernel.push(side.shape[lines]);
    kernel.push(side.tiles() * kTile);
    kernel.push(side.strides[lines]);
    kernel.push(side.strides.back());

    // Pieces that are neighbours in memory run at the same time.
    const std::size_t part_axis = side.is_dense_in_depth() ? lines + 1 : lines;
    const std::size_t group_axis = side.is_dense_in_depth() ? lines : lines + 1;
    Dims shape = side.shape;
    shape[part_axis] = geometry.parts;
    shape[group_axis] = side.tiles() * kTile / kPieceLines;
    std::vector<Dims> strides{
        {side.strides.begin(), side.strides.end() - 2}, side.batch_strides(1), {}, {}};
    for (Dims& padded : strides) padded.resize(shape.size(), 0);
    strides[2][part_axis] = 1;
    strides[3][group_axis] = kPieceLines;
    kernel.push_axes(shape, strides);
  }
  return kernel.finish({pieces(a) + pieces(b)}, {kBlockThreads});
}

// A kernel of kernels_cuda/products/split_tiles.cuh.
KernelBuilder over_tiles(std::string name, const Gemm& gemm, const Views& operands,
                         const Geometry& geometry, const Scratch& scratch) {
  constexpr std::array kActivations{"none", "relu", "sigmoid"};
  const auto& [a, b] = geometry.sides;
  const std::size_t rows = a.line_axis();
  KernelBuilder kernel = split_kernel(std::move(name), operands, geometry);
  for (const auto& pair : {scratch.lines, scratch.slices}) {
    for (const Slot& slot : pair) kernel.add_buffer(slot);
  }
  kernel.add_buffer(scratch.doubts);
  kernel.define("batch_rank", rows);
  kernel.define("has_bias", operands.size() > 3);
  kernel.define("accumulate", gemm.accumulate);
  kernel.define("activation", kActivations[static_cast<std::size_t>(gemm.activation)]);
  kernel.use_scalars(gemm.accumulate ? 2 : 1);
  for (const std::int64_t value : {a.shape[rows], b.shape[rows], geometry.depth, a.tiles(),
                                   b.tiles(), geometry.tile_count, geometry.steps}) {
    kernel.push(value);
  }
  kernel.push_strides(rows);
  kernel.push_strides(rows + 1);
  std::vector<Dims> strides;
  for (const View& operand : operands) strides.push_back(operand.strides);
  for (const Side& side : geometry.sides) strides.push_back(side.batch_strides(side.tiles()));
  kernel.push_axes(geometry.batch_shape, strides);
  return kernel;
}

}  // namespace

bool splitting_pays(const Target& target, const Views& operands) {
  if (target.capability != kHopper || operands[0].dtype != DType::float32) return false;
  // Times on an H100 or H200, in microseconds. Those of work are for one processor.
  constexpr double kFurtherLaunches = 5;
  constexpr double kSplitOfALineStep = 0.04;
  constexpr double kTileStep = 1;
  constexpr double kTileFinish = 3;
  constexpr double kPlainMultiplyAdd = 5.5e-6;
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };

  const Geometry geometry(operands);
  const double steps = real(geometry.steps);
  const double lines = real(geometry.sides[0].padded_lines() + geometry.sides[1].padded_lines());
  const double rounds = real(ceil_div(geometry.tile_count, target.processors));
  const double split = kFurtherLaunches +
                       lines * steps * kSplitOfALineStep / real(target.processors) +
                       rounds * (steps * kTileStep + kTileFinish);
  const double multiply_adds = real(element_count(operands[0].shape)) * real(geometry.depth);
  return split < multiply_adds * kPlainMultiplyAdd / real(target.processors);
}

void add_split_product(Plan& plan, const Gemm& gemm, const Views& operands) {
  const Geometry geometry(operands);
  const Scratch scratch = add_split_scratch(plan, geometry);
  plan.steps.push_back({over_pieces("products/split_measure", geometry, scratch)});
  plan.steps.push_back({over_pieces("products/split_halves", geometry, scratch)});

  const View& output = operands[0];
  const Extent2 grid{std::min(geometry.tile_count, plan.target.processors)};
  KernelBuilder product = over_tiles("products/split_product", gemm, operands, geometry, scratch);
  product.define("stages", kStages);
  product.define("shared_bytes", kSplitSharedBytes);
  product.define("stores_pairs",
                 access_along(output, output.shape.size() - 1, 2) == Access::packed);
  KernelCall call = product.finish(grid, {kProductThreads});
  call.shared_bytes = kSplitSharedBytes;
  plan.steps.push_back({std::move(call)});

  KernelBuilder repair = over_tiles("products/split_repair", gemm, operands, geometry, scratch);
  repair.define("a_is_dense_in_depth", geometry.sides[0].is_dense_in_depth());
  repair.define("b_is_dense_in_depth", geometry.sides[1].is_dense_in_depth());
  plan.steps.push_back({repair.finish(grid, {kBlockThreads})});
}

}  // namespace nk::cuda
