#include <array>
#include <utility>

#include "backends/cpu/gemm/microkernels.h"
#include "backends/cpu/gemm/registers.h"

namespace nk::cpu::NK_ISA {
namespace {

template <class T, int kRows, int kVectors>
void multiply_strip(const Group<T>& group, std::int64_t row) {
  constexpr std::int64_t kWidth = kVectors * kLanes<T>;
  constexpr std::int64_t kLine = kCacheLine / sizeof(T);
  const std::int64_t depth = group.depth;
  const std::int64_t right_step = group.right.step;
  const Rows<const T> left = group.left.from(row, 0);
  const T* panel = group.right.data;
  std::int64_t upcoming_row = 0;

  for (std::int64_t column = 0; column < group.columns; column += kWidth) {
    Vec<T> sums[kRows][kVectors];
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      NK_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] = Vec<T>(T(0));
    }
    const T* right = panel;
    const auto step = [&](std::int64_t k) __attribute__((always_inline)) {
      Vec<T> values[kVectors];
      NK_UNROLL for (int j = 0; j < kVectors; ++j) {
        values[j] = Vec<T>::load_unaligned(right + j * kLanes<T>);
        if constexpr (kLanes<T> == kLine) prefetch(right, kPrefetchLines * kLine + j * kLine);
      }
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        const Vec<T> factor(left[i][k]);
        NK_UNROLL for (int j = 0; j < kVectors; ++j) {
          sums[i][j] = multiply_add(factor, values[j], sums[i][j]);
        }
      }
      right += right_step;
    };

    if (depth > 32) {
      const Rows<T> later = group.addend.data != nullptr ? group.addend : group.sums;
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        NK_UNROLL for (int j = 0; j < kWidth; j += kLine) prefetch(later[row + i], column + j);
      }
    }
    // Each panel fetches one row of the next strip.
    const std::int64_t upcoming = (kRows + upcoming_row) * left.step;
    upcoming_row = upcoming_row + 1 == kRows ? 0 : upcoming_row + 1;
    std::int64_t k = 0;
    for (; k + 4 <= depth; k += 4) {
      prefetch(left.data, upcoming + k);
      NK_UNROLL for (int u = 0; u < 4; ++u) step(k + u);
    }
    NK_NO_UNROLL for (; k < depth; ++k) step(k);

    // Added last, so that each block's rounding errors stay in proportion to its own sum.
    if (const Rows<T> addend = group.addend; addend.data != nullptr) {
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        NK_UNROLL for (int j = 0; j < kVectors; ++j) {
          sums[i][j] += Vec<T>::load_unaligned(addend[row + i] + column + j * kLanes<T>);
        }
      }
    }
    const Rows<T> destination = group.sums;
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      NK_UNROLL for (int j = 0; j < kVectors; ++j) {
        sums[i][j].store_unaligned(destination[row + i] + column + j * kLanes<T>);
      }
    }
    panel += group.panel_step;
  }
}

// The step of a vector-matrix product, which for complex numbers has two rows. A tile would spend
// longer on loading its factors than on using them; here they stay in registers. The sums are the
// tile's, bit for bit.
template <class T, int kRows>
void multiply_vectors(const Group<T>& group) {
  const Group<T> own = group;
  Vec<T> factors[kRows][kStreams];
  NK_UNROLL for (int i = 0; i < kRows; ++i) {
    NK_UNROLL for (int k = 0; k < kStreams; ++k) factors[i][k] = Vec<T>(own.left[i][k]);
  }
  for (std::int64_t column = 0; column < own.columns; column += kLanes<T>) {
    Vec<T> sums[kRows];
    NK_UNROLL for (Vec<T>& sum : sums) sum = Vec<T>(T(0));
    NK_UNROLL for (int k = 0; k < kStreams; ++k) {
      const auto values = Vec<T>::load_unaligned(own.right[k] + column);
      NK_UNROLL for (int i = 0; i < kRows; ++i) sums[i] =
          multiply_add(factors[i][k], values, sums[i]);
    }
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      if (own.addend.data != nullptr) sums[i] += Vec<T>::load_unaligned(own.addend[i] + column);
      sums[i].store_unaligned(own.sums[i] + column);
    }
  }
}

template <class T>
void multiply_tiles(const Group<T>& group) {
  constexpr int kVectors = kTileVectors<T>;
  const bool panels_adjoin = group.panel_step == kVectors * kLanes<T>;
  if (group.depth == kStreams && panels_adjoin) {
    if (group.rows == 1) return multiply_vectors<T, 1>(group);
    if constexpr (std::is_floating_point_v<T>) {
      if (group.rows == 2) return multiply_vectors<T, 2>(group);
    }
  }
  static constexpr auto kByShape = []<int... kShape>(std::integer_sequence<int, kShape...>) {
    return std::array{&multiply_strip<T, kShape / kVectors + 1, kShape % kVectors + 1>...};
  }(std::make_integer_sequence<int, kTileRows * kVectors>());
  const std::int64_t vectors = std::min<std::int64_t>(group.columns / kLanes<T>, kVectors);
  for (std::int64_t row = 0; row < group.rows;) {
    // A tile of one or two rows has too few sums to keep the multipliers busy.
    const std::int64_t rest = group.rows - row;
    const std::int64_t rows = rest <= kTileRows ? rest : rest <= kTileRows + 2 ? 4 : kTileRows;
    kByShape[(rows - 1) * kVectors + vectors - 1](group, row);
    row += rows;
  }
}

template <class T>
constexpr decltype(Microkernels<T>::multiply_thin) thin_kernel() {
  if constexpr (std::is_floating_point_v<T>) return multiply_thin<T>;
  return nullptr;
}

}  // namespace

template <class T>
const Microkernels<T>& microkernels() {
  static constexpr Microkernels<T> kKernels{
      .tile = {sizeof(T), kLanes<T>, kTileVectors<T> * kLanes<T>},
      .multiply_tiles = multiply_tiles<T>,
      .multiply_dots = multiply_dots<T>,
      .multiply_thin = thin_kernel<T>(),
  };
  return kKernels;
}

template const Microkernels<float>& microkernels();
template const Microkernels<double>& microkernels();
template const Microkernels<std::uint32_t>& microkernels();
template const Microkernels<std::uint64_t>& microkernels();

}  // namespace nk::cpu::NK_ISA
