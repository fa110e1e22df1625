#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "core/runtime/backend.h"

// The loops that are compiled once for each instruction set. All else, from planning to threading,
// is compiled once and reaches them through this table. They touch only the elements they are
// given.
namespace nk::cpu {

inline constexpr std::int64_t kCacheLine = 64;

// `count` elements, padded to an odd number of cache lines. Rows that lie so far apart do not
// compete for the same places in the cache.
constexpr std::int64_t in_odd_lines(std::int64_t count, std::int64_t itemsize) {
  const std::int64_t line = kCacheLine / itemsize;
  return (ceil_div(count, line) | 1) * line;
}

// The widest vector of any set.
inline constexpr std::int64_t kWidestVectorBytes = 64;
// How many copies of a value stand for a whole block of it: a vector's worth of bools.
inline constexpr std::int64_t kUniformCopies = kWidestVectorBytes;

// Computes `count` adjacent results, which may replace an argument of their own size. Bit i of
// `uniform` says that argument i is kUniformCopies of one value; a cast ignores it.
using BlockFunction = void (*)(void* result, const void* a, const void* b, const void* c,
                               std::int64_t count, unsigned uniform);

// The instructions on one complex dtype.
struct ComplexFunctions {
  BlockFunction real;
  BlockFunction imag;
  BlockFunction join;
};

struct FusedInstruction;
// Runs `code` over a tile, whose values start at `values`.
using FusedFunction = void (*)(const FusedInstruction* code, std::byte* const* values,
                               std::int64_t rows, std::int64_t columns, bool streaming);

// A matrix in memory. Strides are in elements.
struct Tile {
  std::byte* data;
  std::int64_t row_stride;
  std::int64_t column_stride = 1;
};

// By reference: a Tile that was just put together could be copied only once all earlier stores had
// reached the cache.
using CopyFunction = void (*)(const Tile& to, const Tile& from, std::int64_t rows,
                              std::int64_t columns);

// Rows whose elements are adjacent. Only a product's may have centres: one to subtract from each.
struct RowFactor {
  Tile tile;
  const std::byte* centres = nullptr;
};

// Folds each row of the first factor, or of the product of two, into its total. `totals` needs
// room for a whole number of the widest vectors.
using RowFold = void (*)(std::byte* totals, const std::array<RowFactor, 2>& factors,
                         std::int64_t rows, std::int64_t columns);

// For each line of a softmax, its largest value and the sum of exp(value - largest).
struct LineStatistics {
  std::byte* maxima;
  std::byte* sums;
};

// A tile with adjacent columns, whose lines are its rows or its columns.
struct SoftmaxTile {
  Tile output;
  Tile input;
  std::int64_t rows;
  std::int64_t columns;
  bool logarithm;
  ScalarBits alpha;
};

struct SoftmaxFunctions {
  // For whole lines.
  void (*compute)(const SoftmaxTile& tile);
  // For lines that span several tiles: measure each, merge, then normalise each.
  void (*measure)(const SoftmaxTile& tile, LineStatistics statistics);
  // Merges `parts` measures, `stride` elements apart, into the first.
  void (*merge)(LineStatistics statistics, std::int64_t lines, std::int64_t parts,
                std::int64_t stride);
  void (*normalize)(const SoftmaxTile& tile, LineStatistics statistics);
};

// Some rows of an image whose channels are adjacent. Strides are in elements.
struct ImageBand {
  // The first pixel of the first row.
  std::byte* data;
  std::int64_t row_stride;
  std::int64_t pixel_stride;
  std::int64_t first_row;
  std::int64_t end_row;
};

// Forward, the band of `pooled` is written from `image`. Backward, that of `gradient` is written
// from `pooled` and, for max, `image`. The bands that are read hold all that this needs.
struct PoolingBands {
  ImageBand pooled;
  ImageBand image;
  ImageBand gradient;
  std::array<std::int64_t, 2> image_size;
  std::int64_t pooled_width;
  std::int64_t channels;
};

using PoolingFunction = void (*)(const Pooling& pooling, const PoolingBands& bands);

// The most blocks that any set's Philox makes at once.
inline constexpr std::int64_t kPhiloxBatch = 16;

struct AttentionRoutineSet;
struct ConvolutionRoutines;
struct FourierRoutines;
struct IndexingRoutines;
struct Reducer;
struct SmallMatrices;
struct SortRoutines;
enum class Summand : std::uint8_t;

// The instruction sets for which machine code can be generated.
enum class VectorSet : std::uint8_t { none, avx2, avx512 };

struct KernelSet {
  VectorSet vector_set;
  BlockFunction (*find_apply)(ScalarOp op, DType dtype);
  FusedFunction (*find_fused)(DType dtype);
  BlockFunction (*find_select)(DType dtype);
  // From bool to bool, it turns each non-zero byte into 1.
  BlockFunction (*find_cast)(DType from, DType to);
  ComplexFunctions (*find_complex)(DType dtype);
  // Counts up from the int64 at `a`.
  BlockFunction (*find_index)(DType dtype);
  CopyFunction (*find_copy)(DType dtype);
  // A memcpy that bypasses the caches. Other threads see it after end_streaming.
  void (*stream)(std::byte* to, const std::byte* from, std::int64_t bytes);
  void (*end_streaming)();
  Reducer (*find_reducer)(Reduction reduction, DType dtype);
  // For float32 and float64.
  Reducer (*find_sum)(Summand summand, DType dtype);
  // For rows that are in the cache. Null where the reducer must serve.
  RowFold (*find_row_fold)(Reduction reduction, DType dtype, bool of_products);
  const ConvolutionRoutines& (*find_convolution)(DType dtype);
  SoftmaxFunctions (*find_softmax)(DType dtype, bool lines_are_columns);
  PoolingFunction (*find_pooling)(const Pooling& pooling, DType dtype);
  // For bands of one channel, whose pixels are adjacent. Null if there is none for this pooling.
  PoolingFunction (*find_plane_pooling)(const Pooling& pooling, DType dtype);
  const AttentionRoutineSet* attention;
  const IndexingRoutines* indexing;
  // Gives the position of the first matrix that is singular or not positive definite, or -1.
  std::int64_t (*factorize_small)(const SmallMatrices& job);
  // Writes the blocks from `first` on of the stream that `state` (Random's scalars) starts. It
  // needs room for kPhiloxBatch more than `count`.
  void (*philox)(std::uint32_t* words, const ScalarBits* state, std::uint64_t first,
                 std::int64_t count);
  const SortRoutines& (*find_sort)(DType dtype);
  // For parts of float32 or float64.
  const FourierRoutines& (*find_fourier)(DType dtype);
  std::unique_ptr<Kernel> (*prepare_gemm)(const Operation& operation);
  // Keeps one core's multiply-add units busy, and counts the floating-point operations.
  double (*run_multiply_adds)();
};

// The widest set that the processor has, or the one that NUMKERN_CPU_ISA names.
const KernelSet& kernel_set();

// "avx2 (available: baseline, avx2)"
std::string describe_instruction_sets();

}  // namespace nk::cpu
