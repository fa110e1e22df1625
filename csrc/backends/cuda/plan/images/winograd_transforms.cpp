#include "backends/cuda/plan/images/winograd_transforms.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kThreads = 128;

std::string matrix_text(std::int64_t side) {
  const auto list = [](const auto& matrix) {
    std::string entries;
    for (const auto& row : matrix) {
      for (const double entry : row) entries += text(entry, ", ");
    }
    return entries;
  };
  if (side == kCellTaps) return list(winograd::kTaps);
  return side == kCellPixels ? list(winograd::kPixels) : list(winograd::kImage);
}

// How many columns of a cell can move at once.
std::int64_t packed_columns(const Cells& cells) {
  const View& x = cells.tensor;
  if (!x.aligned || x.strides[3] != 1 || cells.side == kCellTaps) return 1;
  std::int64_t lanes = kCellPixels;
  const auto fits = [&](std::int64_t count) { return count % lanes == 0; };
  while (!fits(x.shape[3]) || !std::all_of(x.strides.begin(), x.strides.end() - 1, fits))
    lanes /= 2;
  return lanes;
}

// Fills in kernels_cuda/images/winograd.cuh. The operands are the tensor, the planes and perhaps a
// bias.
KernelCall finish(KernelBuilder& kernel, const Cells& cells, std::int64_t first,
                  const Planes& planes, Lines lines, std::int64_t bias_stride) {
  const View& x = cells.tensor;
  const std::int64_t lanes = packed_columns(cells);
  const std::int64_t room = lines == Lines::cells ? planes.lines : planes.terms;
  kernel.define("threads", kThreads);
  kernel.define("side", cells.side);
  kernel.define("matrix", matrix_text(cells.side));
  kernel.define("lanes", lanes);
  kernel.define("first_packed", -cells.origin[1] & (lanes - 1));
  for (const std::int64_t value : {planes.area(), first, std::min(room, cells.count() - first),
                                   x.shape[1], x.shape[2], x.shape[3], x.strides[1], x.strides[2],
                                   x.strides[3], bias_stride, cells.origin[0], cells.origin[1]}) {
    kernel.push(value);
  }
  std::vector<Dims> to_cell_and_channel{{planes.band, 0, 1}, {0, 1, 0}};
  if (lines == Lines::channels) std::ranges::reverse(to_cell_and_channel);
  kernel.push_axes({planes.lines / planes.band, planes.terms, planes.band}, to_cell_and_channel);
  kernel.push_axes({x.shape[0], cells.grid[0], cells.grid[1]},
                   {{x.strides[0], 0, 0}, {0, kCellPixels, 0}, {0, 0, kCellPixels}});
  return kernel.finish({ceil_div(planes.area(), kThreads)}, {kThreads});
}

// The largest cell number, row or column that a kernel meets.
std::int64_t reach_of(const Cells& cells) {
  return std::max({cells.count(), cells.grid[0] * kCellPixels, cells.grid[1] * kCellPixels});
}

}  // namespace

Lines Cells::closest() const {
  const std::size_t axis = grid[1] > 1 ? 3 : grid[0] > 1 ? 2 : 0;
  const bool has_channels_last = std::abs(tensor.strides[1]) < std::abs(tensor.strides[axis]);
  return has_channels_last ? Lines::channels : Lines::cells;
}

Planes add_planes(Plan& plan, std::int64_t lines, std::int64_t terms, std::int64_t band) {
  lines = round_up(lines, band);
  return {plan.add_scratch(kPlanes * lines * terms * sizeof(float)), lines, terms, band};
}

void add_spread(Plan& plan, const Cells& cells, std::int64_t first, const Planes& planes,
                Lines lines) {
  KernelBuilder kernel("images/winograd_input", {cells.tensor, planes.view()}, reach_of(cells));
  plan.steps.push_back({finish(kernel, cells, first, planes, lines, 0)});
}

void add_collect(Plan& plan, const Cells& cells, std::int64_t first, const Planes& planes,
                 Lines lines, const CellEpilogue& epilogue) {
  Views operands{cells.tensor, planes.view()};
  if (epilogue.bias) operands.push_back(*epilogue.bias);
  KernelBuilder kernel("images/winograd_output", operands, reach_of(cells));
  kernel.define("activation", static_cast<int>(epilogue.activation));
  kernel.define("beta", static_cast<int>(epilogue.beta));
  const Dims& strides = cells.tensor.strides;
  kernel.define("staged",
                packed_columns(cells) < kCellPixels && std::abs(strides[3]) < std::abs(strides[1]));
  kernel.use_scalars(2);
  plan.steps.push_back({finish(kernel, cells, first, planes, lines, operands.back().strides[0])});
}

}  // namespace nk::cuda
