#pragma once

#include <span>
#include <vector>

#include "backends/wgpu/plan/products/gemm_tile.h"

namespace nk::wgpu {

// Times one float32 product with each tile, and gives their operations a second. Empty if the
// tiles' results differ in any bit, since the clock must then not choose between them, or if the
// device has no room for the trial.
std::vector<double> measure_tiles(Runtime& runtime, std::span<const Tile> tiles);

}  // namespace nk::wgpu
