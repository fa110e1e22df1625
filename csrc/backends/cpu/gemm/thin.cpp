#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/gemm/microkernels.h"
#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/simd/primitives.h"

// Rows that end within a vector are read and written where they lie, with masks. For a few columns,
// padding them first would be most of the work.

namespace nk::cpu::NK_ISA {
namespace {

// Takes the rows in [first, last), kRows at a time, and up to a vector of columns.
template <class T, int kRows>
void multiply_thin_strips(const Group<T>& group, std::int64_t first, std::int64_t last,
                          std::int64_t column) {
  // With few sums, several chains for each hide the multiply-add's latency.
  constexpr int kChains = kTileRows / kRows;
  // Copies, which the stores below cannot be thought to change.
  const std::int64_t depth = group.depth;
  const Rows<const T> all_left{group.left.data, group.left.step};
  const Rows<const T> right{group.right.data, group.right.step};
  const Rows<T> addend{group.addend.data, group.addend.step};
  const Rows<T> output{group.sums.data, group.sums.step};
  const std::int64_t count = group.columns - column;
  const bool is_whole = count >= kLanes<T>;
  const auto load = [&](const T* row) {
    return is_whole ? Vec<T>::load_unaligned(row + column) : load_first(row + column, count);
  };
  // Where the rows adjoin, a short store needs no mask: later rows replace what hangs over.
  constexpr std::int64_t kShort = std::min<std::int64_t>(kLanes<T>, 4);
  const bool may_overhang = output.step == count && count <= kShort && addend.data == nullptr;
  for (std::int64_t row = first; row < last; row += kRows) {
    const Rows<const T> left = all_left.from(row, 0);
    Vec<T> sums[kChains][kRows];
    NK_UNROLL for (int chain = 0; chain < kChains; ++chain) {
      NK_UNROLL for (int i = 0; i < kRows; ++i) sums[chain][i] = Vec<T>(T(0));
    }
    const auto step = [&](int chain, std::int64_t k) __attribute__((always_inline)) {
      const Vec<T> values = load(right[k]);
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        sums[chain][i] = multiply_add(Vec<T>(left[i][k]), values, sums[chain][i]);
      }
    };
    std::int64_t k = 0;
    if constexpr (kChains > 1) {
      for (; k + kChains <= depth; k += kChains) {
        // One row has so little to do that it waits for the right operand.
        if constexpr (kRows == 1) {
          prefetch_stream(right[k]);
          prefetch_stream(right[k + kChains / 2]);
        }
        NK_UNROLL for (int chain = 0; chain < kChains; ++chain) step(chain, k + chain);
      }
    }
    NK_NO_UNROLL for (; k < depth; ++k) step(0, k);

    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      Vec<T> sum = sums[0][i];
      NK_UNROLL for (int chain = 1; chain < kChains; ++chain) sum += sums[chain][i];
      if (addend.data != nullptr) sum += load(addend[row + i]);
      T* const to = output[row + i] + column;
      if (may_overhang && row + i + kShort <= last) {
        std::memcpy(to, &sum, kShort * sizeof(T));
      } else {
        is_whole ? sum.store_unaligned(to) : store_first(to, sum, count);
      }
    }
  }
}

}  // namespace

template <class T>
void multiply_thin(const Group<T>& group) {
  static constexpr auto kByRows = []<int... kRows>(std::integer_sequence<int, kRows...>) {
    return std::array{&multiply_thin_strips<T, kRows + 1>...};
  }(std::make_integer_sequence<int, kTileRows>());
  const std::int64_t whole = group.rows / kTileRows * kTileRows;
  for (std::int64_t column = 0; column < group.columns; column += kLanes<T>) {
    if (whole > 0) kByRows.back()(group, 0, whole, column);
    if (whole < group.rows) kByRows[group.rows - whole - 1](group, whole, group.rows, column);
  }
}

template void multiply_thin(const Group<float>&);
template void multiply_thin(const Group<double>&);

}  // namespace nk::cpu::NK_ISA
