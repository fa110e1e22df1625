#include "backends/cuda/plan/images/winograd.h"

#include <algorithm>

#include "backends/cuda/plan/images/winograd_products.h"

namespace nk::cuda {
namespace {

using Pass = Convolution::Pass;

// Of all planes of one slab of tiles.
constexpr std::int64_t kSlabElements = 1 << 26;
// The bands of a factor whose lines are neighbours in its tensor, and of one whose terms are. A
// warp transforms the latter a few places in each direction, and so reads whole sectors.
constexpr std::int64_t kWideBand = 32;
constexpr std::int64_t kNarrowBand = 8;

// Near where cuDNN draws level on an H200. Below these the transforms cost more than the products
// save, the filters' planes serve too few tiles, the tiles are mostly empty, or the launches
// dominate.
constexpr std::int64_t kFewestChannels = 32;
constexpr std::int64_t kFewestTiles = 32;
constexpr std::int64_t kFewestPixelsPerTile = 6;
constexpr std::int64_t kFewestProductsPerPlane = 600'000;

Tiles pixel_tiles(const View& y) {
  return {y, kTilePixels, {ceil_div(y.shape[2], kTilePixels), ceil_div(y.shape[3], kTilePixels)}};
}

// The places of `x` that the pixels' windows cover.
Tiles image_tiles(const View& x, const Tiles& pixels, const Pair& padding) {
  return {x, kTilePlaces, pixels.grid, {-padding[0], -padding[1]}};
}

bool gains(const Tiles& pixels, const View& w) {
  const std::int64_t tiles = pixels.count();
  return std::min(w.shape[0], w.shape[1]) >= kFewestChannels && tiles >= kFewestTiles &&
         element_count(pixels.tensor.shape) / pixels.channels() / tiles >= kFewestPixelsPerTile &&
         tiles >= kFewestProductsPerPlane / (w.shape[0] * w.shape[1]);
}

// The tiles in each of the fewest equal slabs, if a tile takes this many values in every plane.
// Each slab passes over the filters' planes, so a full one has at least `fewest` tiles.
std::int64_t slab_tiles(const Tiles& tiles, std::int64_t values_per_tile, std::int64_t fewest) {
  const std::int64_t most = kSlabElements / kPlanes / values_per_tile / kProductTile;
  const std::int64_t slabs = ceil_div(tiles.count(), std::max(most * kProductTile, fewest));
  return std::min(tiles.count(), round_up(ceil_div(tiles.count(), slabs), kProductTile));
}

Planes add_factor(Plan& plan, const Tiles& tiles, Lines lines, std::int64_t count,
                  const Parts& parts) {
  return add_planes(plan, count, parts.terms(), tiles.closest() == lines ? kWideBand : kNarrowBand);
}

std::int64_t product_tile_count(std::int64_t rows, std::int64_t columns) {
  return ceil_div(rows, kProductTile) * ceil_div(columns, kProductTile);
}

// Their sums lie in the order of `result`, for which the factors give the tiles and the channels.
PlaneProducts products_for(Plan& plan, const Tiles& result, const Planes& tiles,
                           const Planes& channels, const Parts& parts) {
  if (result.closest() == Lines::tiles) return {plan, channels, tiles, parts};
  return {plan, tiles, channels, parts};
}

void add_correlation(Plan& plan, const View& y, const View& x, const View& w, const Pair& padding,
                     const TileEpilogue& epilogue) {
  const Tiles pixels = pixel_tiles(y);
  const Tiles image = image_tiles(x, pixels, padding);
  const Tiles taps{w, kTileTaps};
  const std::int64_t filters = taps.count();
  const Parts parts(image.channels(), product_tile_count(pixels.count(), filters),
                    plan.target.processors);
  const std::int64_t sums_per_tile = filters * (parts.count > 1 ? parts.count + 1 : 1);
  const std::int64_t slab = slab_tiles(pixels, parts.terms() + sums_per_tile, kProductTile);

  const Planes tap_planes = add_factor(plan, taps, Lines::tiles, filters, parts);
  const Planes image_planes = add_factor(plan, image, Lines::tiles, slab, parts);
  const PlaneProducts products = products_for(plan, pixels, image_planes, tap_planes, parts);
  add_input_transform(plan, taps, 0, tap_planes, Lines::tiles);
  for (std::int64_t first = 0; first < pixels.count(); first += image_planes.lines) {
    add_input_transform(plan, image, first, image_planes, Lines::tiles);
    add_output_transform(plan, pixels, first, products.add_to(plan), pixels.closest(), epilogue);
  }
}

void add_filter_gradient(Plan& plan, const Convolution& convolution, const View& dw, const View& dy,
                         const View& x) {
  using Beta = TileEpilogue::Beta;
  const Tiles pixels = pixel_tiles(dy);
  const Tiles image = image_tiles(x, pixels, convolution.window.padding);
  const Tiles taps{dw, kTileTaps};
  const std::int64_t filters = pixels.channels();
  const std::int64_t channels = image.channels();
  const std::int64_t sums_per_tile = filters * channels / Parts::kLongest;
  const Parts parts(slab_tiles(pixels, filters + channels + sums_per_tile, Parts::kLongest),
                    product_tile_count(filters, channels), plan.target.processors);

  const Planes pixel_planes = add_factor(plan, pixels, Lines::channels, filters, parts);
  const Planes image_planes = add_factor(plan, image, Lines::channels, channels, parts);
  const PlaneProducts products = products_for(plan, taps, pixel_planes, image_planes, parts);
  TileEpilogue epilogue{.beta = convolution.accumulate ? Beta::scalar : Beta::zero};
  for (std::int64_t first = 0; first < pixels.count(); first += parts.terms()) {
    add_input_transform(plan, pixels, first, pixel_planes, Lines::channels);
    add_input_transform(plan, image, first, image_planes, Lines::channels);
    add_output_transform(plan, taps, 0, products.add_to(plan), taps.closest(), epilogue);
    epilogue.beta = Beta::one;
  }
}

// The filters whose correlation with dy gives dx: turned half round, with their channels swapped.
View reversed(View w) {
  std::swap(w.shape[0], w.shape[1]);
  std::swap(w.strides[0], w.strides[1]);
  for (const std::size_t axis : {2, 3}) {
    w.slot.byte_offset += (kTileTaps - 1) * w.strides[axis] * itemsize(w.dtype);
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
      convolution.groups != 1 || w.shape[2] != kTileTaps || w.shape[3] != kTileTaps ||
      stride != Pair{1, 1} || dilation != Pair{1, 1}) {
    return false;
  }
  if (!gains(pixel_tiles(operands[gives_filter ? 1 : 0]), w)) return false;

  if (convolution.pass == Pass::forward) {
    const auto bias = operands.size() > 3 ? std::optional(operands[3]) : std::nullopt;
    add_correlation(plan, operands[0], operands[1], w, padding, {bias, convolution.activation});
  } else if (convolution.pass == Pass::backward_data) {
    add_correlation(plan, operands[0], operands[1], reversed(w),
                    {kTileTaps - 1 - padding[0], kTileTaps - 1 - padding[1]}, {});
  } else {
    add_filter_gradient(plan, convolution, w, operands[1], operands[2]);
  }
  return true;
}

}  // namespace nk::cuda
