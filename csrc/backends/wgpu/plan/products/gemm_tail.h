#pragma once

#include <cstdint>

#include "backends/wgpu/shader/shader.h"

namespace nk::wgpu {

// The program that a FusedGemm runs on its sums, with its operands.
struct Tail {
  Program program;
  DType sums;
  Views outputs;
  // Those after the sums.
  Views inputs;

  void transpose();
  // Declares `run_tail`, of kernels_wgsl/products/gemm_tail.wgsl.
  void declare(Shader& shader, std::int64_t lanes) const;
  // Also declares the functions of gemm_tile_tail.wgsl, for threads that sum this many quads.
  void declare_for_tiles(Shader& shader, std::int64_t quads) const;
};

}  // namespace nk::wgpu
