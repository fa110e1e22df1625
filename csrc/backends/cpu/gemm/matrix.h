#pragma once

#include <cstdint>
#include <type_traits>

#include "core/dtype_visit.h"

namespace nk::cpu {

// The type in which products of a storage type are summed.
template <class S>
using SumOf = std::conditional_t<NarrowFloat<S>, float, S>;

// A caller's matrix, with any strides.
template <class S>
struct Matrix {
  S* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;

  S* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

}  // namespace nk::cpu
