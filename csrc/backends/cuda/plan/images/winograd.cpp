#include "backends/cuda/plan/images/winograd.h"

#include <algorithm>

#include "backends/cuda/plan/images/winograd_products.h"

namespace nk::cuda {
namespace {

using Pass = Convolution::Pass;
using winograd::Tiling;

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
  return add_planes(plan, count, parts.terms(), closest(tiles) == lines ? kWideBand : kNarrowBand);
}

std::int64_t product_tile_count(std::int64_t rows, std::int64_t columns) {
  return ceil_div(rows, kProductTile) * ceil_div(columns, kProductTile);
}

// Their sums lie in the order of `result`, for which the factors give the tiles and the channels.
PlaneProducts products_for(Plan& plan, const Tiles& result, const Planes& tiles,
                           const Planes& channels, const Parts& parts) {
  if (closest(result) == Lines::tiles) return {plan, channels, tiles, parts};
  return {plan, tiles, channels, parts};
}

// The two operands that are multiplied: the image, and the taps or the pixels.
struct Factors {
  // Which of the tiles and the channels of both are the lines of their planes.
  Lines lines;
  std::int64_t slab;
  Planes image;
  Planes other;
  PlaneProducts products;
};

// For the passes that give the pixels, and sum over channels.
Factors add_correlation_factors(Plan& plan, const Tiling& tiling) {
  const auto& [image, pixels, taps] = tiling;
  const std::int64_t filters = taps.count();
  const Parts parts(image.channels(), product_tile_count(pixels.count(), filters),
                    plan.target.processors);
  const std::int64_t sums_per_tile = filters * (parts.count > 1 ? parts.count + 1 : 1);
  const std::int64_t slab = slab_tiles(pixels, parts.terms() + sums_per_tile, kProductTile);

  const Planes tap_planes = add_factor(plan, taps, Lines::tiles, filters, parts);
  const Planes image_planes = add_factor(plan, image, Lines::tiles, slab, parts);
  return {Lines::tiles, image_planes.lines, image_planes, tap_planes,
          products_for(plan, pixels, image_planes, tap_planes, parts)};
}

// For the pass that gives the taps, and sums over tiles.
Factors add_filter_gradient_factors(Plan& plan, const Tiling& tiling) {
  const auto& [image, pixels, taps] = tiling;
  const std::int64_t filters = pixels.channels();
  const std::int64_t channels = image.channels();
  const std::int64_t sums_per_tile = filters * channels / Parts::kLongest;
  const Parts parts(slab_tiles(pixels, filters + channels + sums_per_tile, Parts::kLongest),
                    product_tile_count(filters, channels), plan.target.processors);

  const Planes pixel_planes = add_factor(plan, pixels, Lines::channels, filters, parts);
  const Planes image_planes = add_factor(plan, image, Lines::channels, channels, parts);
  return {Lines::channels, parts.terms(), image_planes, pixel_planes,
          products_for(plan, taps, pixel_planes, image_planes, parts)};
}

class WinogradEmitter final : public winograd::Emitter {
 public:
  WinogradEmitter(Plan& plan, Pass pass, const Tiling& tiling, TileEpilogue epilogue)
      : plan_(plan),
        tiling_(tiling),
        epilogue_(std::move(epilogue)),
        factors_(pass == Pass::backward_filter ? add_filter_gradient_factors(plan, tiling)
                                               : add_correlation_factors(plan, tiling)) {}

  std::int64_t slab() const override { return factors_.slab; }
  bool accumulates_products() const override { return false; }

  void add_input_transform(Role role, std::int64_t first) override {
    const Planes& planes = role == Role::image ? factors_.image : factors_.other;
    cuda::add_input_transform(plan_, tiling_.of(role), first, planes, factors_.lines);
  }

  void add_products(std::int64_t) override { factors_.products.add_to(plan_); }

  void add_output_transform(Role role, std::int64_t first) override {
    const bool gives_taps = role == Role::taps;
    TileEpilogue epilogue = epilogue_;
    if (gives_taps && first > 0) epilogue.beta = TileEpilogue::Beta::one;
    const Tiles& tiles = tiling_.of(role);
    cuda::add_output_transform(plan_, tiles, gives_taps ? 0 : first, factors_.products.sums(),
                               closest(tiles), epilogue);
  }

 private:
  Plan& plan_;
  const Tiling& tiling_;
  TileEpilogue epilogue_;
  Factors factors_;
};

}  // namespace

bool add_winograd_convolution(Plan& plan, const Convolution& convolution, const Views& operands) {
  if (operands[0].dtype != DType::float32 || convolution.precision == Precision::tf32 ||
      !winograd::applies(convolution, operands)) {
    return false;
  }
  Tiling tiling = winograd::tiling_of(convolution, operands);
  View& w = tiling.taps.tensor;
  if (!gains(tiling.pixels, w)) return false;
  if (convolution.pass == Pass::backward_data)
    w = flipped(flipped(permuted(w, {1, 0, 2, 3}), 2), 3);

  using Beta = TileEpilogue::Beta;
  const auto bias = operands.size() > 3 ? std::optional(operands[3]) : std::nullopt;
  WinogradEmitter emitter(
      plan, convolution.pass, tiling,
      {bias, convolution.activation, convolution.accumulate ? Beta::scalar : Beta::zero});
  winograd::add_steps(convolution.pass, tiling, emitter);
  return true;
}

}  // namespace nk::cuda
