#pragma once

#include <cstdint>

#include "backends/wgpu/shader/shader.h"

// The tile of kernels_wgsl/products/gemm_tile.wgsl, for any kernel that amounts to a matrix
// product.

namespace nk::wgpu {

// `batch` products of (m, k) by (k, n).
struct ProductShape {
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

struct Tile {
  static constexpr std::int64_t kDepth = 16;

  std::int64_t rows;
  std::int64_t columns;
  // What one thread sums, in fours.
  std::int64_t row_quads = 1;
  std::int64_t column_quads = 1;

  std::int64_t threads() const { return rows * columns / (16 * row_quads * column_quads); }
  std::int64_t count(const ProductShape& shape) const;
};

// Whether an operand is a strided matrix, or each of its elements has to be located.
enum class Fetch : std::uint8_t { strided, gathered };

struct Tiling {
  Tile tile;
  // How many terms of the sum each workgroup takes: a multiple of the tile's depth. Splitting the
  // sum fills the device when there are few tiles, and bounds the rounding error of a long one.
  std::int64_t chunk;
};

// The fastest for this shape that the device has room for. The tile may follow the clock, since
// every tile adds the same terms in the same order. The chunk never does.
Tiling choose_tiling(Runtime& runtime, DType compute, const ProductShape& shape, Fetch fetch);

// About how many workgroups keep the device busy.
std::int64_t busy_workgroups(const Context& context);

// Declares `multiply_tile`, and `tile_threads` for the workgroup's size.
void declare_tile(Shader& shader, const Context& context, const Tile& tile, DType dtype,
                  std::int64_t chunk, bool a_along_k, bool b_along_k);

// Declares the functions of kernels_wgsl/products/gemm_quads.wgsl, for quads along `axis` that are
// `packed` if each is an aligned vector. Returns the lanes that one access can cover.
std::int64_t declare_quads(Shader& shader, const std::string& name, DType dtype, std::size_t axis,
                           bool packed);

}  // namespace nk::wgpu
