#pragma once

#include <vector>

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

using Operations = std::vector<Operation>;

inline constexpr Target kTarget{.processors = 108};
inline constexpr std::int64_t kHuge = std::int64_t{1} << 33;

inline Operand dense(DType dtype, const Dims& shape) {
  return {dtype, shape, contiguous_strides(shape), true};
}

inline Operand strided(DType dtype, const Dims& shape, const Dims& strides) {
  return {dtype, shape, strides, true};
}

inline Operand images(DType dtype, const Dims& shape, bool is_channels_last) {
  return strided(dtype, shape,
                 dense_strides(shape, is_channels_last ? Dims{0, 2, 3, 1} : Dims{0, 1, 2, 3}));
}

// Planned for kTarget, these reach each form of each kernel, every scalar operation and every cast.
Operations kernel_cases();

}  // namespace nk::cuda
