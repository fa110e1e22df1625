#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/gemm/group.h"

namespace nk::cpu {

enum class Method : std::uint8_t {
  // Register tiles against a block of the right operand that stays in the cache.
  tiles,
  // For a few strips of rows, where fetching the right operand is much of the work. Shallow, wide
  // blocks read it in long runs.
  shallow_tiles,
  // For a single strip, which reads the right operand once, where it lies.
  stream,
  // Dot products, for a few columns.
  dots,
  // For a few columns of floats, which end within a vector and are not padded.
  thin,
};

// `batch` products of (m, k) by (k, n).
struct ProductShape {
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

// Which operands need room to be packed in.
struct Packing {
  bool left;
  bool right;
};

// Whether the cache is so small that a wide product passes several times over each packed block of
// its left operand, which then costs next to nothing to pack.
bool packing_is_shared(const ProductShape& shape, const TileShape& tile);

// Whether dots of floats are summed a vector of rows at a time, which rounds differently.
inline bool has_short_dots(const ProductShape& shape, const TileShape& tile) {
  return shape.k < tile.lanes && shape.m >= 2 * tile.lanes;
}

// After this many blocks of depth, sums move to a wider type, so that errors do not grow with k.
inline constexpr std::int64_t kBlocksPerRun = 128;

// How a product is cut into tasks, each of which is one block of the output over one segment of k.
// Only the cuts along k decide the rounding, and they follow from the shape, the method and the
// tile, never from the number of threads.
struct Plan {
  Plan(const ProductShape& shape, Method method, Packing packing, const TileShape& tile,
       int most_threads);

  // For all threads together.
  std::size_t scratch_bytes() const { return partials_bytes + threads * thread_bytes; }

  ProductShape shape;
  Method method;
  // A task's share of the output.
  std::int64_t block_rows;
  std::int64_t block_columns;
  // How much of each operand is asked for at a time. The last block of depth may be up to a vector
  // deeper than the others.
  std::int64_t group_rows;
  std::int64_t block_depth;
  // A block that is wider than this takes several passes, which share the packed left operand.
  std::int64_t pass_columns;
  // An output that is too small to share out is summed in segments of k, which are added up last.
  std::int64_t segments;
  std::int64_t segment_depth;
  // Small tasks are handed out several at a time.
  std::int64_t tasks_per_job;
  int threads;
  // The work, as thread_pool.h counts it.
  double grains;

  // In elements, between packed rows of the left operand (and columns of the right one, for dots),
  // and between rows of sums.
  std::int64_t packed_step;
  std::int64_t sums_step;
  std::int64_t partials_step;

  // A thread's scratch holds the left operand first, and then these.
  std::size_t right_offset;
  std::size_t sums_offset;
  std::size_t totals_offset;
  std::size_t thread_bytes;
  std::size_t partials_bytes;

 private:
  void cut_depth(const TileShape& tile);
  void cut_output(Packing packing, const TileShape& tile);
  void lay_out_scratch(Packing packing, const TileShape& tile);
};

}  // namespace nk::cpu
