#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// Uninitialised, row-major, from the pool.
Array empty(const Dims& shape, DType dtype, Device device = kCpu);
// The same, straight from the device and straight back to it, outside the pool's statistics.
Array empty_unpooled(const Dims& shape, DType dtype, Device device = kCpu);
// With the shape and the memory order of `x`.
Array empty_like(const Array& x, std::optional<DType> dtype = {},
                 std::optional<Device> device = {});

Array full(const Dims& shape, const Value& value, DType dtype, Device device = kCpu);
inline Array zeros(const Dims& shape, DType dtype, Device device = kCpu) {
  return full(shape, 0, dtype, device);
}

// start, start + step, ... up to but without `stop`.
Array arange(const Scalar& start, const Scalar& stop, const Scalar& step,
             std::optional<DType> dtype = {}, Device device = kCpu);

}  // namespace nk
