#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "backends/cpu/gemm/microkernels.h"
#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/primitives.h"

// Vectors run along the summed axis here, which wastes no lanes on a product with few columns.

namespace nk::cpu::NK_ISA {
namespace {

template <class T>
constexpr int kDotColumns = std::is_floating_point_v<T> ? 2 : 1;

template <class T>
constexpr auto kLaneNumbers = [] {
  std::array<T, kLanes<T>> numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<T>(i);
  return numbers;
}();

template <class T, int kRows, int kColumns>
void multiply_columns(const Group<T>& group, std::int64_t row, std::int64_t column) {
  // With few sums, several chains for each hide the multiply-add's latency.
  constexpr int kChains = kRows * kColumns <= 2 ? 4 : 1;
  constexpr std::int64_t kStep = kLanes<T>;
  const std::int64_t depth = group.depth;
  const Rows<const T> left = group.left.from(row, 0);
  const Rows<const T> right{group.right.data + column * group.panel_step, group.panel_step};

  Vec<T> sums[kChains][kRows][kColumns];
  NK_UNROLL for (int chain = 0; chain < kChains; ++chain) {
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      NK_UNROLL for (int j = 0; j < kColumns; ++j) sums[chain][i][j] = Vec<T>(T(0));
    }
  }
  const auto step = [&](int chain, std::int64_t k, auto load) __attribute__((always_inline)) {
    Vec<T> values[kColumns];
    NK_UNROLL for (int j = 0; j < kColumns; ++j) values[j] = load(right[j] + k);
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      const Vec<T> factors = load(left[i] + k);
      NK_UNROLL for (int j = 0; j < kColumns; ++j) {
        sums[chain][i][j] = multiply_add(factors, values[j], sums[chain][i][j]);
      }
    }
  };

  const auto whole = [](const T* values) { return Vec<T>::load_unaligned(values); };
  std::int64_t k = 0;
  for (; k + kChains * kStep <= depth; k += kChains * kStep) {
    NK_UNROLL for (int chain = 0; chain < kChains; ++chain) step(chain, k + chain * kStep, whole);
  }
  if constexpr (kChains > 1) {
    NK_NO_UNROLL for (; k + kStep <= depth; k += kStep) step(0, k, whole);
  }
  if (k < depth) {
    // The last vector overlaps the one before. Both factors are cleared, as 0 * inf is not 0.
    const auto is_new = whole(kLaneNumbers<T>.data()) >= Vec<T>(static_cast<T>(k + kStep - depth));
    step(0, depth - kStep,
         [&](const T* values) { return xsimd::select(is_new, whole(values), Vec<T>(T(0))); });
  }

  NK_UNROLL for (int i = 0; i < kRows; ++i) {
    NK_UNROLL for (int j = 0; j < kColumns; ++j) {
      NK_UNROLL for (int chain = 1; chain < kChains; ++chain) sums[0][i][j] += sums[chain][i][j];
      const T sum = xsimd::reduce_add(sums[0][i][j]);
      const bool adds = group.addend.data != nullptr;
      group.sums[row + i][column + j] = adds ? sum + group.addend[row + i][column + j] : sum;
    }
  }
}

// For a sum too short to fill a vector.
template <class T, int kRows>
void multiply_scalars(const Group<T>& group, std::int64_t row, std::int64_t column) {
  const Rows<const T> left = group.left.from(row, 0);
  T sums[kRows]{};
  NK_NO_UNROLL for (std::int64_t k = 0; k < group.depth; ++k) {
    const T value = group.right[k][column * group.panel_step];
    NK_UNROLL for (int i = 0; i < kRows; ++i) sums[i] += left[i][k] * value;
  }
  NK_UNROLL for (int i = 0; i < kRows; ++i) group.sums[row + i][column] = sums[i];
}

// Takes the rows in [first, last), kRows at a time.
template <class T, int kRows>
void multiply_strips(const Group<T>& group, std::int64_t first, std::int64_t last) {
  for (std::int64_t row = first; row < last; row += kRows) {
    std::int64_t column = 0;
    if (group.depth < kLanes<T>) {
      for (; column < group.columns; ++column) multiply_scalars<T, kRows>(group, row, column);
      continue;
    }
    for (; column + kDotColumns<T> <= group.columns; column += kDotColumns<T>) {
      multiply_columns<T, kRows, kDotColumns<T>>(group, row, column);
    }
    if (column < group.columns) multiply_columns<T, kRows, 1>(group, row, column);
  }
}

// Adds up the lanes of kRows vectors in step, by halves. With as many as a vector has lanes, each
// ends in its own. Those from `count` on are taken as 0.
template <class T, int kRows>
[[gnu::always_inline]] inline Native<T> add_across(auto vector_at, int first, std::int64_t count) {
  if constexpr (kRows == 1) {
    return vector_at(first);
  } else {
    constexpr auto kEachLane = std::make_index_sequence<kLanes<T>>();
    const int middle = first + kRows / 2;
    const Native<T> a = add_across<T, kRows / 2>(vector_at, first, count);
    const Native<T> b =
        middle < count ? add_across<T, kRows / 2>(vector_at, middle, count) : Native<T>{};
    return deinterleave<0>(a, b, kEachLane) + deinterleave<1>(a, b, kEachLane);
  }
}

}  // namespace

template <class T>
[[gnu::flatten]] void multiply_short_dots(const Group<T>& given) {
  const Group<T> group = given;
  for (std::int64_t column = 0; column < group.columns; ++column) {
    Native<T> factors{};
    for (std::int64_t k = 0; k < group.depth; ++k)
      factors[k] = group.right[k][column * group.panel_step];
    for (std::int64_t row = 0; row < group.rows; row += kLanes<T>) {
      const std::int64_t count = std::min(kLanes<T>, group.rows - row);
      const auto products = [&](int i) {
        return std::bit_cast<Native<T>>(load_first(group.left[row + i], group.depth).data) *
               factors;
      };
      // A count that the compiler knows needs no branches.
      const Native<T> sums = count == kLanes<T> ? add_across<T, kLanes<T>>(products, 0, kLanes<T>)
                                                : add_across<T, kLanes<T>>(products, 0, count);
      if (group.sums.step == 1 && count == kLanes<T>) {
        store_to(group.sums[row] + column, sums);
      } else {
        for (std::int64_t i = 0; i < count; ++i) group.sums[row + i][column] = sums[i];
      }
    }
  }
}

template void multiply_short_dots(const Group<float>&);
template void multiply_short_dots(const Group<double>&);

template <class T>
void multiply_dots(const Group<T>& group) {
  static constexpr auto kByRows = []<int... kRows>(std::integer_sequence<int, kRows...>) {
    return std::array{&multiply_strips<T, kRows + 1>...};
  }(std::make_integer_sequence<int, kTileRows>());
  const std::int64_t whole = group.rows / kTileRows * kTileRows;
  if (whole > 0) kByRows.back()(group, 0, whole);
  if (whole < group.rows) kByRows[group.rows - whole - 1](group, whole, group.rows);
}

template void multiply_dots(const Group<float>&);
template void multiply_dots(const Group<double>&);
template void multiply_dots(const Group<std::uint32_t>&);
template void multiply_dots(const Group<std::uint64_t>&);

}  // namespace nk::cpu::NK_ISA
