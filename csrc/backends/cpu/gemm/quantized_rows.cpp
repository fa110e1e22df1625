#include <algorithm>
#include <bit>

#include "backends/cpu/gemm/levels.h"
#include "backends/cpu/gemm/quantized.h"
#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/runtime/thread_pool.h"

// The zero point is taken from each level, which is exact. The scale is applied outside the loops:
// to the sums, or to the left operand if it varies with the depth.

namespace nk::cpu::NK_ISA {
namespace {

using Floats = Vec<float>;

constexpr std::int64_t kMostQuantizedRows = 16;
// More than one row are taken this many at a time.
constexpr int kStripRows = 4;
constexpr std::int64_t kWidestChunk = 1024;
// How many levels ahead of their use they are fetched, which covers the memory's latency.
constexpr std::int64_t kLevelsAhead = 16 << 10;

// sums = left @ (levels - zeros), for one row or kStripRows.
struct LevelStrip {
  Rows<const float> left;
  // The contiguous runs of the levels: their columns, or their rows.
  Rows<const std::int8_t> lines;
  const float* zeros;
  // With room for whole vectors.
  Rows<float> sums;
  std::int64_t depth;
  std::int64_t columns;
};

// Vectors run down the columns of the levels.
template <int kRows, bool kPerDepth>
void dot_levels(const LevelStrip& given) {
  constexpr int kColumns = kRows == 1 ? 4 : kVectorRegisters / 8;
  const LevelStrip strip = given;
  const std::int64_t ahead = std::max<std::int64_t>(kLevelsAhead / strip.depth, 2 * kColumns);
  const std::int64_t whole = strip.depth & -kLanes<float>;
  for (std::int64_t first = 0; first < strip.columns; first += kColumns) {
    const std::int8_t* lines[kColumns];
    float zeros[kColumns];
    Floats sums[kRows][kColumns];
    NK_UNROLL for (int j = 0; j < kColumns; ++j) {
      const std::int64_t column = std::min(first + j, strip.columns - 1);
      lines[j] = strip.lines[column];
      zeros[j] = strip.zeros[kPerDepth ? 0 : column];
      NK_UNROLL for (int i = 0; i < kRows; ++i) sums[i][j] = Floats(0.0F);
    }
    NK_NO_UNROLL for (std::int64_t k = 0; k < whole; k += kLanes<float>) {
      const auto turn = static_cast<std::int64_t>(std::uint64_t(k) / kLanes<float> % kColumns);
      prefetch(lines[0], (ahead + turn) * strip.lines.step + k);
      NK_UNROLL for (int j = 0; j < kColumns; ++j) {
        const Floats zero = kPerDepth ? Floats::load_unaligned(strip.zeros + k) : Floats(zeros[j]);
        const Floats steps = load_levels<float>(lines[j] + k) - zero;
        NK_UNROLL for (int i = 0; i < kRows; ++i) {
          sums[i][j] = multiply_add(Floats::load_unaligned(strip.left[i] + k), steps, sums[i][j]);
        }
      }
    }
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      NK_UNROLL for (int j = 0; j < kColumns; ++j) {
        strip.sums[i][first + j] = xsimd::reduce_add(sums[i][j]);
      }
    }
  }
}

// Vectors run along the rows of the levels, of which kStreams are read side by side.
template <int kRows, bool kPerDepth>
void stream_levels(const LevelStrip& given) {
  const LevelStrip strip = given;
  const std::int64_t whole = strip.columns & -kLanes<float>;
  const std::int64_t ahead = kLevelsAhead / kWidestChunk;
  for (int i = 0; i < kRows; ++i) std::fill_n(strip.sums[i], strip.columns, 0.0F);
  for (std::int64_t first = 0; first + kStreams <= strip.depth; first += kStreams) {
    const Rows<const std::int8_t> lines = strip.lines.from(first, 0);
    float factors[kRows][kStreams];
    float zeros[kStreams];
    NK_UNROLL for (int k = 0; k < kStreams; ++k) {
      zeros[k] = strip.zeros[kPerDepth ? first + k : 0];
      NK_UNROLL for (int i = 0; i < kRows; ++i) factors[i][k] = strip.left[i][first + k];
    }
    NK_NO_UNROLL for (std::int64_t j = 0; j < whole; j += kLanes<float>) {
      const auto turn = static_cast<std::int64_t>(std::uint64_t(j) / kLanes<float> % 4);
      prefetch(lines.data, (ahead + turn) * lines.step + j);
      prefetch(lines.data, (ahead + turn + 4) * lines.step + j);
      Floats sums[kRows];
      NK_UNROLL for (int i = 0; i < kRows; ++i) sums[i] = Floats(0.0F);
      NK_UNROLL for (int k = 0; k < kStreams; ++k) {
        const Floats zero = kPerDepth ? Floats(zeros[k]) : Floats::load_unaligned(strip.zeros + j);
        const Floats steps = load_levels<float>(lines[k] + j) - zero;
        NK_UNROLL for (int i = 0; i < kRows; ++i) {
          sums[i] = multiply_add(Floats(factors[i][k]), steps, sums[i]);
        }
      }
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        (sums[i] + Floats::load_unaligned(strip.sums[i] + j)).store_unaligned(strip.sums[i] + j);
      }
    }
  }
}

// Adds the terms that the kernels above leave, which do not fill their steps.
void add_leftover_levels(const LevelStrip& strip, std::int64_t rows, bool along_depth,
                         bool per_depth) {
  const std::int64_t depth_done = strip.depth & -(along_depth ? kLanes<float> : kStreams);
  const std::int64_t columns_done = along_depth ? strip.columns : strip.columns & -kLanes<float>;
  for (std::int64_t j = depth_done < strip.depth ? 0 : columns_done; j < strip.columns; ++j) {
    for (std::int64_t i = 0; i < rows; ++i) {
      double sum = strip.sums[i][j];
      NK_NO_UNROLL for (std::int64_t k = j < columns_done ? depth_done : 0; k < strip.depth; ++k) {
        const auto level = static_cast<float>(along_depth ? strip.lines[j][k] : strip.lines[k][j]);
        sum += strip.left[i][k] * (level - strip.zeros[per_depth ? k : j]);
      }
      strip.sums[i][j] = static_cast<float>(sum);
    }
  }
}

template <int kRows>
auto level_kernel(bool along_depth, bool per_depth) {
  if (along_depth) return per_depth ? &dot_levels<kRows, true> : &dot_levels<kRows, false>;
  return per_depth ? &stream_levels<kRows, true> : &stream_levels<kRows, false>;
}

// Rows of scratch start on a cache line.
std::int64_t padded_floats(std::int64_t count) {
  return round_up<std::int64_t>(count, kCacheLine / sizeof(float));
}

}  // namespace

bool FewQuantizedRows::suits(const ProductShape& shape, const QuantizedMatrix<float>& right) {
  const bool has_vectors = right.levels.row_stride == 1
                               ? shape.k >= kLanes<float>
                               : right.levels.column_stride == 1 && shape.n >= kLanes<float>;
  return shape.m <= kMostQuantizedRows && has_vectors;
}

FewQuantizedRows::FewQuantizedRows(const ProductShape& shape, const QuantizedMatrix<float>& right)
    : shape_(shape),
      along_depth_(right.levels.row_stride == 1),
      rows_(shape.m == 1 ? 1 : round_up<std::int64_t>(shape.m, kStripRows)) {
  constexpr std::int64_t kTasks = 16;
  // No lane adds more than this many terms in a row, which bounds the error.
  constexpr std::int64_t kLongestRun = 512;
  const std::int64_t narrowest = along_depth_ ? 16 : kWidestChunk;
  // Several strips read a chunk, which should then stay in the cache.
  const std::int64_t widest = along_depth_ ? 128 : kWidestChunk;
  const std::int64_t wanted = std::clamp(shape.n / kTasks, narrowest, widest);
  chunk_columns_ = padded_floats(ceil_div(shape.n, ceil_div(shape.n, wanted)));

  const std::int64_t step = along_depth_ ? kLanes<float> : kStreams;
  const std::int64_t to_share =
      std::min(kTasks / ceil_div(shape.n, chunk_columns_), shape.k / (along_depth_ ? 2048 : 128));
  const auto segments = std::max(static_cast<std::int64_t>(std::bit_floor(std::uint64_t(to_share))),
                                 ceil_div(shape.k, kLongestRun * step));
  segment_depth_ = round_up(ceil_div(shape.k, segments), step);
  const double vectors = static_cast<double>(shape.n * shape.k) / kLanes<float>;
  grains_ = vectors * (1.5 + static_cast<double>(rows_) / 2) / kGrainCycles;
}

std::size_t FewQuantizedRows::scratch_bytes() const {
  const std::int64_t sums = ceil_div(shape_.k, segment_depth_) * rows_ * padded_floats(shape_.n);
  return sizeof(float) * ((rows_ + 2) * padded_floats(shape_.k) + sums);
}

void FewQuantizedRows::multiply(const Product<float>& product, const QuantizedMatrix<float>& right,
                                std::byte* scratch) const {
  const std::int64_t m = shape_.m;
  const std::int64_t n = shape_.n;
  const std::int64_t k = shape_.k;
  const Rows<float> left{reinterpret_cast<float*>(scratch), padded_floats(k)};
  float* const depth_scales = left[rows_];
  float* const depth_zeros = left[rows_ + 1];
  const Rows<float> partials{left[rows_ + 2], padded_floats(n)};

  if (right.per_depth) right.read_parameters({0, k}, depth_scales, depth_zeros);
  for (std::int64_t i = 0; i < m; ++i) {
    const float* row = product.left(0, {i, 1}, {0, k}, left[i]).data;
    if (right.per_depth) {
      for (std::int64_t j = 0; j < k; ++j) left[i][j] = row[j] * depth_scales[j];
    } else if (row != left[i]) {
      std::copy_n(row, k, left[i]);
    }
  }
  std::fill(left[m], left[rows_], 0.0F);

  const auto kernel = m == 1 ? level_kernel<1>(along_depth_, right.per_depth)
                             : level_kernel<kStripRows>(along_depth_, right.per_depth);
  const std::int64_t chunks = ceil_div(n, chunk_columns_);
  const std::int64_t segments = ceil_div(k, segment_depth_);
  const auto chunk_at = [&](std::int64_t chunk) {
    return Range{chunk * chunk_columns_, std::min(chunk_columns_, n - chunk * chunk_columns_)};
  };
  const ThreadChoice choice(grains_);
  const int threads =
      choice.is_alone() ? 1 : static_cast<int>(std::clamp<double>(grains_, 1, num_threads()));

  parallel_for(segments * chunks, threads, [&](std::int64_t task, int) {
    const Range columns = chunk_at(task % chunks);
    const std::int64_t first = task / chunks * segment_depth_;
    const Rows<float> sums = partials.from(task / chunks * rows_, columns.first);
    const Matrix<const std::int8_t> levels = right.levels.from(first, columns.first);
    alignas(kCacheLine) float scales[kWidestChunk];
    alignas(kCacheLine) float zeros[kWidestChunk];
    if (!right.per_depth) right.read_parameters(columns, scales, zeros);

    for (std::int64_t row = 0; row < m; row += kStripRows) {
      const LevelStrip strip{{left[row] + first, left.step},
                             {levels.data, along_depth_ ? levels.column_stride : levels.row_stride},
                             right.per_depth ? depth_zeros + first : zeros,
                             sums.from(row, 0),
                             std::min(segment_depth_, k - first),
                             columns.count};
      kernel(strip);
      add_leftover_levels(strip, std::min<std::int64_t>(kStripRows, m - row), along_depth_,
                          right.per_depth);
    }
    for (std::int64_t i = 0; i < m && !right.per_depth; ++i) {
      for (std::int64_t j = 0; j < columns.count; ++j) sums[i][j] *= scales[j];
    }
    if (segments == 1) product.finish(0, {0, m}, columns, sums);
  });
  if (segments == 1) return;

  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    const Range columns = chunk_at(chunk);
    const Rows<float> sums = partials.from(0, columns.first);
    for (std::int64_t i = 0; i < m; ++i) {
      double totals[kWidestChunk];
      std::copy_n(sums[i], columns.count, totals);
      for (std::int64_t segment = 1; segment < segments; ++segment) {
        for (std::int64_t j = 0; j < columns.count; ++j) totals[j] += sums[segment * rows_ + i][j];
      }
      std::copy_n(totals, columns.count, sums[i]);
    }
    product.finish(0, {0, m}, columns, sums);
  }
}

}  // namespace nk::cpu::NK_ISA
