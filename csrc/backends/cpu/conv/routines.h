#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/gemm/group.h"
#include "backends/cpu/gemm/loops.h"
#include "backends/cpu/kernel_set.h"
#include "core/operations/operation.h"

// All that a convolution knows of an instruction set and a dtype. Callers' arrays hold the storage
// dtype, and scratch holds the dtype of the sums. Strides and offsets count elements.
namespace nk::cpu {

// sums[i][j] = the sum over k of patch[row_offsets[i] + depth_offsets[k]] * panels[k][j].
// The two tables stand in for an im2col matrix.
struct PatchProduct {
  // `row_offsets` and `sums` have room for whole microtiles of rows, and `columns` is whole
  // vectors.
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  const std::byte* patch;
  const std::int32_t* row_offsets;
  const std::int32_t* depth_offsets;
  // Each is `depth` rows as wide as a microtile.
  const std::byte* panels;
  Tile sums;
  // Whether to add to the sums that are there.
  bool adds;
  // Unless null, where each row of sums starts. multiply_narrow ignores this and `runs`.
  const std::int32_t* sum_offsets = nullptr;
  // Unless empty, the only parts of the depth to sum over.
  std::span<const Range> runs;
  // Unless 0, the next product's panels lie this far after these, and are fetched meanwhile.
  std::int64_t next_panels = 0;
};

// Along a row of pixels whose channels are adjacent and fill at least one vector:
// output[pixel] = bias + the sum over the taps of image[pixel, tap] * weights[tap].
struct StencilRun {
  std::int64_t pixels;
  std::int64_t channels;
  Pair taps;
  // Each row of these tiles is a pixel.
  Tile image;
  Pair tap_steps;
  // Its rows and columns are those of the taps.
  Tile weights;
  const std::byte* bias;
  bool rectifies;
  Tile output;
};

// output = alpha * activation(sums + bias) + beta * output
struct Blending {
  Activation activation;
  bool accumulate;
  ScalarBits alpha;
  ScalarBits beta;
};

struct ConvolutionRoutines {
  // The sums that the microkernel holds in registers.
  TileShape microtile;
  std::int64_t storage_size;
  void (*multiply)(const PatchProduct& product);
  // Column j reads the patch j elements further on.
  void (*multiply_depthwise)(const PatchProduct& product);
  // Each row is a vector of adjacent pixels, `columns` is at most a microtile's, and the sums are
  // transposed.
  void (*multiply_narrow)(const PatchProduct& product);
  // Only where the storage dtype is that of the sums.
  void (*apply_stencil)(const StencilRun& run);
  // The transpose: weights[tap] += the sum over the pixels of image[pixel, tap] * output[pixel].
  // Where the channels end within a vector, the weights' last vector takes the last channels.
  void (*sum_stencil)(const StencilRun& run);
  // From storage to sums, and from sums to sums. The destination has adjacent columns.
  CopyFunction widen;
  CopyFunction copy;
  // Widens adjacent columns into whole panels, of which `to` is the first.
  void (*deal)(Tile to, std::int64_t panel_step, Tile from, std::int64_t rows,
               std::int64_t columns);
  // `bias.data` may be null. The sums have adjacent columns, readable in whole vectors.
  void (*blend)(const Blending& blending, Tile output, Tile sums, Tile bias, std::int64_t rows,
                std::int64_t columns);
  // Adds `parts` runs of sums, `step` apart, into the first. `count` is whole vectors.
  void (*add_up)(std::byte* sums, std::int64_t count, std::int64_t parts, std::int64_t step);
  // For sums that are floats.
  const WinogradRoutines* winograd;
};

}  // namespace nk::cpu
