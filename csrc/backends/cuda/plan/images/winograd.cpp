#include "backends/cuda/plan/images/winograd.h"

#include <algorithm>

#include "backends/cuda/plan/images/winograd_products.h"

namespace nk::cuda {
namespace {

using Pass = Convolution::Pass;

// Of all planes of one slab of cells.
constexpr std::int64_t kSlabElements = 1 << 26;
// The bands of a factor whose lines are neighbours in its tensor, and of one whose terms are. A
// warp spreads the latter a few places in each direction, and so reads whole sectors.
constexpr std::int64_t kWideBand = 32;
constexpr std::int64_t kNarrowBand = 8;

// Near where cuDNN draws level on an H200. Below these the transforms cost more than the products
// save, the filters' planes serve too few cells, the cells are mostly empty, or the launches
// dominate.
constexpr std::int64_t kFewestChannels = 32;
constexpr std::int64_t kFewestCells = 32;
constexpr std::int64_t kFewestPixelsPerCell = 6;
constexpr std::int64_t kFewestProductsPerPlane = 600'000;

Cells pixel_cells(const View& y) {
  return {y, kCellPixels, {ceil_div(y.shape[2], kCellPixels), ceil_div(y.shape[3], kCellPixels)}};
}

// The places of `x` that the pixels' windows cover.
Cells image_cells(const View& x, const Cells& pixels, const Pair& padding) {
  return {x, kCellPlaces, pixels.grid, {-padding[0], -padding[1]}};
}

bool gains(const Cells& pixels, const View& w) {
  const std::int64_t cells = pixels.count();
  return std::min(w.shape[0], w.shape[1]) >= kFewestChannels && cells >= kFewestCells &&
         element_count(pixels.tensor.shape) / pixels.channels() / cells >= kFewestPixelsPerCell &&
         cells >= kFewestProductsPerPlane / (w.shape[0] * w.shape[1]);
}

// The cells in each of the fewest equal slabs, if a cell takes this many values in every plane.
// Each slab passes over the filters' planes, so a full one has at least `fewest` cells.
std::int64_t slab_cells(const Cells& cells, std::int64_t values_per_cell, std::int64_t fewest) {
  const std::int64_t tiles = kSlabElements / kPlanes / values_per_cell / kProductTile;
  const std::int64_t slabs = ceil_div(cells.count(), std::max(tiles * kProductTile, fewest));
  return std::min(cells.count(), round_up(ceil_div(cells.count(), slabs), kProductTile));
}

Planes add_factor(Plan& plan, const Cells& cells, Lines lines, std::int64_t count,
                  const Parts& parts) {
  return add_planes(plan, count, parts.terms(), cells.closest() == lines ? kWideBand : kNarrowBand);
}

std::int64_t tile_count(std::int64_t rows, std::int64_t columns) {
  return ceil_div(rows, kProductTile) * ceil_div(columns, kProductTile);
}

// Their sums lie in the order of `result`, for which the factors give the cells and the channels.
PlaneProducts products_for(Plan& plan, const Cells& result, const Planes& cells,
                           const Planes& channels, const Parts& parts) {
  if (result.closest() == Lines::cells) return {plan, channels, cells, parts};
  return {plan, cells, channels, parts};
}

void add_correlation(Plan& plan, const View& y, const View& x, const View& w, const Pair& padding,
                     const CellEpilogue& epilogue) {
  const Cells pixels = pixel_cells(y);
  const Cells image = image_cells(x, pixels, padding);
  const Cells taps{w, kCellTaps};
  const std::int64_t filters = taps.count();
  const Parts parts(image.channels(), tile_count(pixels.count(), filters), plan.target.processors);
  const std::int64_t sums_per_cell = filters * (parts.count > 1 ? parts.count + 1 : 1);
  const std::int64_t slab = slab_cells(pixels, parts.terms() + sums_per_cell, kProductTile);

  const Planes tap_planes = add_factor(plan, taps, Lines::cells, filters, parts);
  const Planes image_planes = add_factor(plan, image, Lines::cells, slab, parts);
  const PlaneProducts products = products_for(plan, pixels, image_planes, tap_planes, parts);
  add_spread(plan, taps, 0, tap_planes, Lines::cells);
  for (std::int64_t first = 0; first < pixels.count(); first += image_planes.lines) {
    add_spread(plan, image, first, image_planes, Lines::cells);
    add_collect(plan, pixels, first, products.add_to(plan), pixels.closest(), epilogue);
  }
}

void add_filter_gradient(Plan& plan, const Convolution& convolution, const View& dw, const View& dy,
                         const View& x) {
  using Beta = CellEpilogue::Beta;
  const Cells pixels = pixel_cells(dy);
  const Cells image = image_cells(x, pixels, convolution.window.padding);
  const Cells taps{dw, kCellTaps};
  const std::int64_t filters = pixels.channels();
  const std::int64_t channels = image.channels();
  const std::int64_t sums_per_cell = filters * channels / Parts::kLongest;
  const Parts parts(slab_cells(pixels, filters + channels + sums_per_cell, Parts::kLongest),
                    tile_count(filters, channels), plan.target.processors);

  const Planes pixel_planes = add_factor(plan, pixels, Lines::channels, filters, parts);
  const Planes image_planes = add_factor(plan, image, Lines::channels, channels, parts);
  const PlaneProducts products = products_for(plan, taps, pixel_planes, image_planes, parts);
  CellEpilogue epilogue{.beta = convolution.accumulate ? Beta::scalar : Beta::zero};
  for (std::int64_t first = 0; first < pixels.count(); first += parts.terms()) {
    add_spread(plan, pixels, first, pixel_planes, Lines::channels);
    add_spread(plan, image, first, image_planes, Lines::channels);
    add_collect(plan, taps, 0, products.add_to(plan), taps.closest(), epilogue);
    epilogue.beta = Beta::one;
  }
}

// The filters whose correlation with dy gives dx: turned half round, with their channels swapped.
View reversed(View w) {
  std::swap(w.shape[0], w.shape[1]);
  std::swap(w.strides[0], w.strides[1]);
  for (const std::size_t axis : {2, 3}) {
    w.slot.byte_offset += (kCellTaps - 1) * w.strides[axis] * itemsize(w.dtype);
    w.strides[axis] = -w.strides[axis];
  }
  w.aligned = false;
  return w;
}

}  // namespace

bool add_winograd_convolution(Plan& plan, const Convolution& convolution, const Views& operands) {
  const auto& [stride, padding, dilation] = convolution.window;
  const bool gives_filter = convolution.pass == Pass::backward_filter;
  const View& w = operands[gives_filter ? 0 : 2];
  if (w.dtype != DType::float32 || convolution.precision == Precision::tf32 ||
      convolution.groups != 1 || w.shape[2] != kCellTaps || w.shape[3] != kCellTaps ||
      stride != Pair{1, 1} || dilation != Pair{1, 1}) {
    return false;
  }
  if (!gains(pixel_cells(operands[gives_filter ? 1 : 0]), w)) return false;

  if (convolution.pass == Pass::forward) {
    const auto bias = operands.size() > 3 ? std::optional(operands[3]) : std::nullopt;
    add_correlation(plan, operands[0], operands[1], w, padding, {bias, convolution.activation});
  } else if (convolution.pass == Pass::backward_data) {
    add_correlation(plan, operands[0], operands[1], reversed(w),
                    {kCellTaps - 1 - padding[0], kCellTaps - 1 - padding[1]}, {});
  } else {
    add_filter_gradient(plan, convolution, w, operands[1], operands[2]);
  }
  return true;
}

}  // namespace nk::cuda
