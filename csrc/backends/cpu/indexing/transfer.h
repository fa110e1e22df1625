#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kinds/scatter.h"

namespace nk::cpu {

// Row i starts `offsets[i]` elements from `data`, and its elements lie `step` apart.
struct ListedRows {
  std::byte* data;
  const std::int64_t* offsets;
  std::int64_t step = 1;
  // Whether the rows are likely to lie apart and outside the caches.
  bool is_far = false;
};

// Assigns or combines each row of `from` into that of `to`, in order.
using TransferFunction = void (*)(const ListedRows& to, const ListedRows& from, std::int64_t rows,
                                  std::int64_t width);

// Single elements for adjacent places, which adjacent positions name.
struct ElementScatter {
  std::byte* target;
  std::int64_t extent;
  const std::byte* positions;
  const std::byte* values;
  std::int64_t value_stride;
  std::int64_t count;
  // Elements take turns among kTargetCopies of the target, this far apart.
  std::int64_t copy_stride = 0;
  // The places that the target holds.
  std::int64_t lowest = 0;
  std::int64_t span = extent;
};

inline constexpr std::int64_t kTargetCopies = 4;

// Faster than a transfer for what the caches hold, since it makes no list of offsets. Stops at a
// position that the target lacks, and returns how many came before it.
using ElementFunction = std::int64_t (*)(const ElementScatter& scatter);

// Copies table[positions[i]] to output[i], for adjacent elements of all three and int64 positions.
// Stops at one that is negative or not below `extent`, and returns how many came before it.
using LookupFunction = std::int64_t (*)(std::byte* output, const std::byte* table,
                                        std::int64_t extent, const std::byte* positions,
                                        std::int64_t count);

// Null for elements of more than 8 bytes.
LookupFunction find_lookup(DType dtype);
TransferFunction find_assignment(DType dtype);

// A bin collects the values for one element. For a float sum, it has twice their precision.
struct Combiner {
  // From values to the output.
  TransferFunction direct;
  ElementFunction direct_elements;
  // From values to bins, from bins to bins, and from bins to the output. Null where the order of
  // the values matters.
  TransferFunction collect = nullptr;
  ElementFunction collect_elements = nullptr;
  TransferFunction merge = nullptr;
  TransferFunction finish = nullptr;
  void (*clear)(std::byte* bins, std::int64_t count) = nullptr;
  std::int64_t bin_bytes = 0;
};

Combiner find_combiner(Scatter::Combine combine, DType dtype, DType positions);

}  // namespace nk::cpu
