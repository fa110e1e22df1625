#pragma once

#include "backends/wgpu/plan/images/images.h"
#include "backends/wgpu/plan/products/gemm_tile.h"

// A convolution as the matrix products of kernels_wgsl/images/convolution_tiles.wgsl.

namespace nk::wgpu {

// The kernel works out a data gradient's phases in 32 bits.
inline constexpr std::int64_t kLongestTiledStride = 65535;

// Its m counts the channels of a group, and its k is the longest of any phase.
ProductShape tiled_product(const Convolution& convolution, const Views& operands);

void add_tiles(Plan& plan, const Convolution& convolution, Views operands,
               const Destination& destination);

}  // namespace nk::wgpu
