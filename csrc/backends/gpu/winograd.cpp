#include "backends/gpu/winograd.h"

#include "backends/gpu/convolution.h"

namespace nk::gpu::winograd {

bool applies(const Convolution& convolution, const Views& operands) {
  const Dims& filter = name_operands(convolution.pass, operands).w.shape;
  const Window& window = convolution.window;
  return filter[2] == kTileTaps && filter[3] == kTileTaps && convolution.groups == 1 &&
         window.stride == Pair{1, 1} && window.dilation == Pair{1, 1};
}

Tiling tiling_of(const Convolution& convolution, const Views& operands) {
  const auto [x, w, y] = name_operands(convolution.pass, operands);
  const bool backward_data = convolution.pass == Convolution::Pass::backward_data;
  Tiling tiling{.image = {backward_data ? y : x, kPoints},
                .pixels = {backward_data ? x : y, kTilePixels},
                .taps = {w, kTileTaps}};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    tiling.pixels.grid[axis] = ceil_div(tiling.pixels.tensor.shape[2 + axis], kTilePixels);
    const std::int64_t padding = convolution.window.padding[axis];
    tiling.image.origin[axis] = backward_data ? padding - (kTileTaps - 1) : -padding;
  }
  tiling.image.grid = tiling.pixels.grid;
  return tiling;
}

void add_steps(Convolution::Pass pass, const Tiling& tiling, Emitter& emitter) {
  using Role = Emitter::Role;
  const bool gives_taps = pass == Convolution::Pass::backward_filter;
  const std::int64_t count = tiling.pixels.count();
  if (!gives_taps) emitter.add_input_transform(Role::taps, 0);
  for (std::int64_t first = 0; first < count; first += emitter.slab()) {
    if (gives_taps) emitter.add_input_transform(Role::pixels, first);
    emitter.add_input_transform(Role::image, first);
    emitter.add_products(first);
    if (!gives_taps) {
      emitter.add_output_transform(Role::pixels, first);
    } else if (!emitter.accumulates_products() || first + emitter.slab() >= count) {
      emitter.add_output_transform(Role::taps, first);
    }
  }
}

}  // namespace nk::gpu::winograd
