#include "backends/cuda/plan/images/winograd_transforms.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kThreads = 128;

std::string matrix_text(std::int64_t side) {
  return winograd::visit_matrix(side, [](const auto& matrix) {
    std::string entries;
    for (const auto& row : matrix) {
      for (const double entry : row) entries += text(entry, ", ");
    }
    return entries;
  });
}

// How many columns of a tile can move at once.
std::int64_t packed_columns(const Tiles& tiles) {
  const View& x = tiles.tensor;
  if (!x.aligned || x.strides[3] != 1 || tiles.side == kTileTaps) return 1;
  std::int64_t lanes = kTilePixels;
  const auto fits = [&](std::int64_t count) { return count % lanes == 0; };
  while (!fits(x.shape[3]) || !std::all_of(x.strides.begin(), x.strides.end() - 1, fits))
    lanes /= 2;
  return lanes;
}

// Fills in kernels_cuda/images/winograd.cuh. The operands are the tensor, the planes and perhaps a
// bias.
KernelCall finish(KernelBuilder& kernel, const Tiles& tiles, std::int64_t first,
                  const Planes& planes, Lines lines, std::int64_t bias_stride) {
  const View& x = tiles.tensor;
  const std::int64_t lanes = packed_columns(tiles);
  const std::int64_t room = lines == Lines::tiles ? planes.lines : planes.terms;
  kernel.define("threads", kThreads);
  kernel.define("side", tiles.side);
  kernel.define("matrix", matrix_text(tiles.side));
  kernel.define("lanes", lanes);
  kernel.define("first_packed", -tiles.origin[1] & (lanes - 1));
  for (const std::int64_t value : {planes.area(), first, std::min(room, tiles.count() - first),
                                   x.shape[1], x.shape[2], x.shape[3], x.strides[1], x.strides[2],
                                   x.strides[3], bias_stride, tiles.origin[0], tiles.origin[1]}) {
    kernel.push(value);
  }
  std::vector<Dims> to_tile_and_channel{{planes.band, 0, 1}, {0, 1, 0}};
  if (lines == Lines::channels) std::ranges::reverse(to_tile_and_channel);
  kernel.push_axes({planes.lines / planes.band, planes.terms, planes.band}, to_tile_and_channel);
  kernel.push_axes({x.shape[0], tiles.grid[0], tiles.grid[1]},
                   {{x.strides[0], 0, 0}, {0, kTilePixels, 0}, {0, 0, kTilePixels}});
  return kernel.finish({ceil_div(planes.area(), kThreads)}, {kThreads});
}

// The largest tile number, row or column that a kernel meets.
std::int64_t reach_of(const Tiles& tiles) {
  return std::max({tiles.count(), tiles.grid[0] * kTilePixels, tiles.grid[1] * kTilePixels});
}

}  // namespace

Lines closest(const Tiles& tiles) {
  const Dims& strides = tiles.tensor.strides;
  const std::size_t axis = tiles.grid[1] > 1 ? 3 : tiles.grid[0] > 1 ? 2 : 0;
  const bool has_channels_last = std::abs(strides[1]) < std::abs(strides[axis]);
  return has_channels_last ? Lines::channels : Lines::tiles;
}

Planes add_planes(Plan& plan, std::int64_t lines, std::int64_t terms, std::int64_t band) {
  lines = round_up(lines, band);
  return {plan.add_scratch(kPlanes * lines * terms * sizeof(float)), lines, terms, band};
}

void add_input_transform(Plan& plan, const Tiles& tiles, std::int64_t first, const Planes& planes,
                         Lines lines) {
  KernelBuilder kernel("images/winograd_input", {tiles.tensor, planes.view()}, reach_of(tiles));
  plan.steps.push_back({finish(kernel, tiles, first, planes, lines, 0)});
}

void add_output_transform(Plan& plan, const Tiles& tiles, std::int64_t first, const Planes& planes,
                          Lines lines, const TileEpilogue& epilogue) {
  Views operands{tiles.tensor, planes.view()};
  if (epilogue.bias) operands.push_back(*epilogue.bias);
  KernelBuilder kernel("images/winograd_output", operands, reach_of(tiles));
  kernel.define("activation", static_cast<int>(epilogue.activation));
  kernel.define("beta", static_cast<int>(epilogue.beta));
  const Dims& strides = tiles.tensor.strides;
  kernel.define("staged",
                packed_columns(tiles) < kTilePixels && std::abs(strides[3]) < std::abs(strides[1]));
  kernel.use_scalars(2);
  plan.steps.push_back({finish(kernel, tiles, first, planes, lines, operands.back().strides[0])});
}

}  // namespace nk::cuda
