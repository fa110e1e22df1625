#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/conv/box.h"
#include "backends/cpu/conv/routines.h"
#include "backends/cpu/gemm/loops.h"

// Moves blocks between callers' arrays and scratch, which absorbs strides and storage dtypes.
namespace nk::cpu {

// How many columns of sums are transposed at a time.
inline constexpr std::int64_t kTransposedColumns = 16;

// One axis of a copy, with its strides.
struct CopyAxis {
  std::int64_t count = 1;
  std::int64_t to = 0;
  std::int64_t from = 0;
};
using CopyAxes = std::array<CopyAxis, 5>;

// From a caller's array into scratch.
void gather_block(const ConvolutionRoutines& routines, std::byte* to, std::byte* from,
                  CopyAxes axes);

// The addresses and scalars of one launch.
struct Operands {
  std::byte* image;
  std::byte* right;
  // Null for none.
  std::byte* bias;
  std::byte* output;
  Blending blending;
  // Whether the sums go to the output as they are.
  bool is_plain;
};

// One group's part of the operands. Null ones stay null.
Operands operands_of_group(Operands operands, const Correlation& correlation, std::int64_t group,
                           std::int64_t storage_size);

// Fills PatchProduct::panels from the right operand.
void pack_right(const ConvolutionRoutines& routines, std::byte* panels, std::byte* right,
                const Layout& layout, const Boxes& depth, const Box& box, Range columns);

// Blends the sums of a box of rows, transposed if narrow, into the output. `spare` has room for
// kTransposedColumns columns of sums, and a vector more.
void deliver_sums(const ConvolutionRoutines& routines, const Operands& operands,
                  const Correlation& correlation, const Boxes& rows, const Box& box, Range columns,
                  Tile sums, std::byte* spare);

}  // namespace nk::cpu
