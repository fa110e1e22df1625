#include <algorithm>

#include "backends/cpu/gemm/levels.h"
#include "backends/cpu/gemm/pack.h"
#include "backends/cpu/gemm/quantized.h"
#include "backends/cpu/gemm/registers.h"

namespace nk::cpu::NK_ISA {
namespace {

// Each row has a scale and a zero point if `per_row`, and else each column.
template <class T>
void dequantize_rows(Rows<T> destination, Matrix<const std::int8_t> source, std::int64_t rows,
                     std::int64_t columns, const T* scales, const T* zeros, bool per_row) {
  const std::int64_t whole = source.column_stride == 1 ? columns & -kLanes<T> : 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    const std::int8_t* row = source.at(i, 0);
    prefetch(row, 2 * columns);
    for (std::int64_t j = 0; j < whole; j += kLanes<T>) {
      const Vec<T> scale = per_row ? Vec<T>(scales[i]) : Vec<T>::load_unaligned(scales + j);
      const Vec<T> zero = per_row ? Vec<T>(zeros[i]) : Vec<T>::load_unaligned(zeros + j);
      ((load_levels<T>(row + j) - zero) * scale).store_unaligned(destination[i] + j);
    }
    NK_NO_UNROLL for (std::int64_t j = whole; j < columns; ++j) {
      const std::int64_t own = per_row ? i : j;
      destination[i][j] = (static_cast<T>(*source.at(i, j)) - zeros[own]) * scales[own];
    }
  }
}

}  // namespace

template <class T>
QuantizedMatrix<T>::QuantizedMatrix(const Operation& gemm) {
  const Dims& strides = gemm.inputs[1].strides;
  const Operand& scale = gemm.inputs[gemm.inputs.size() - 2];
  const Operand& zero = gemm.inputs.back();
  levels = {nullptr, strides[1], strides[2]};
  per_depth = scale.strides[1] != 0 || zero.strides[1] != 0;
  scale_step_ = scale.strides[per_depth ? 1 : 2];
  zero_step_ = zero.strides[per_depth ? 1 : 2];
  has_integer_zeros_ = zero.dtype == DType::int32;
}

template <class T>
QuantizedMatrix<T> QuantizedMatrix<T>::in(const Arguments& arguments) const {
  const auto inputs = arguments.inputs;
  QuantizedMatrix placed = *this;
  placed.levels.data = reinterpret_cast<const std::int8_t*>(inputs[1].address());
  placed.scales_ = reinterpret_cast<const T*>(inputs[inputs.size() - 2].address());
  placed.zeros_ = inputs.back().address();
  return placed;
}

template <class T>
void QuantizedMatrix<T>::read_parameters(Range range, T* scales, T* zeros) const {
  const auto read = [range](T* destination, const auto* source, std::int64_t step) {
    for (std::int64_t i = 0; i < range.count; ++i) {
      destination[i] = static_cast<T>(source[(range.first + i) * step]);
    }
  };
  read(scales, scales_, scale_step_);
  if (has_integer_zeros_) {
    read(zeros, static_cast<const std::int32_t*>(zeros_), zero_step_);
  } else {
    read(zeros, static_cast<const T*>(zeros_), zero_step_);
  }
}

template <class T>
Panels<T> QuantizedMatrix<T>::pack(T* scratch, Range depth, Range columns) const {
  constexpr std::int64_t kWidth = kTileVectors<T> * kLanes<T>;
  // Squares of this side stay in the first-level cache while they are transposed.
  constexpr std::int64_t kSide = 64;
  static_assert(kWidth <= kSide);
  alignas(kCacheLine) T square[kSide * kSide];
  T scales[kSide];
  T zeros[kSide];

  const std::int64_t whole = columns.count / kWidth * kWidth;
  T* const edge = scratch + whole * depth.count;
  if (whole < columns.count) std::fill_n(edge, kWidth * depth.count, T(0));

  // The inner loop follows the levels in memory.
  const bool along_depth = levels.row_stride == 1;
  const std::int64_t down = ceil_div(depth.count, kSide);
  const std::int64_t across = ceil_div(columns.count, kWidth);
  for (std::int64_t block = 0; block < down * across; ++block) {
    const std::int64_t k = (along_depth ? block % down : block / across) * kSide;
    const std::int64_t j = (along_depth ? block / down : block % across) * kWidth;
    const Range rows{depth.first + k, std::min(kSide, depth.count - k)};
    const Range panel{columns.first + j, std::min(kWidth, columns.count - j)};
    read_parameters(per_depth ? rows : panel, scales, zeros);
    const Matrix<const std::int8_t> source = levels.from(rows.first, panel.first);
    const Rows<T> destination{scratch + j * depth.count + k * kWidth, kWidth};
    if (along_depth) {
      dequantize_rows<T>({square, kSide}, source.transposed(), panel.count, rows.count, scales,
                         zeros, !per_depth);
      pack_rows<T>(destination, {square, 1, kSide}, rows.count, panel.count);
    } else {
      dequantize_rows(destination, source, rows.count, panel.count, scales, zeros, per_depth);
    }
  }
  return {{scratch, kWidth}, kWidth * depth.count, {edge, kWidth}};
}

template class QuantizedMatrix<float>;
template class QuantizedMatrix<double>;

}  // namespace nk::cpu::NK_ISA
