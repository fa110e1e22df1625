#include "backends/cpu/fast_path.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/kernel_set.h"

namespace nk::cpu {

void apply_fast_path(ScalarOp op, DType dtype, void* result, FastOperand x1, FastOperand x2,
                     std::int64_t count) {
  const unsigned uniform = x1.data == nullptr ? 1 : x2.data == nullptr ? 2 : 0;
  std::array<std::uint64_t, kUniformCopies> copies;
  if (uniform != 0) {
    FastOperand& scalar = uniform == 1 ? x1 : x2;
    const std::uint64_t bits = scalar.value.bits;
    switch (itemsize(dtype)) {
      case 4: copies.fill(bits << 32 | bits); break;
      case 8: copies.fill(bits); break;
      default: unhandled_dtype("a scalar on the cpu", dtype);
    }
    scalar.data = copies.data();
  }
  kernel_set().find_apply(op, dtype)(result, x1.data, x2.data, nullptr, count, uniform);
}

void cast_fast_path(DType to, void* result, DType from, const void* x, std::int64_t count) {
  if (from == to && to != DType::bool_) {
    std::memcpy(result, x, count * itemsize(to));
  } else {
    kernel_set().find_cast(from, to)(result, x, nullptr, nullptr, count, 0);
  }
}

void fill_fast_path(DType dtype, void* result, ScalarBits value, std::int64_t count) {
  switch (itemsize(dtype)) {
    case 4:
      std::fill_n(static_cast<std::uint32_t*>(result), count, value.as<std::uint32_t>());
      break;
    case 8: std::fill_n(static_cast<std::uint64_t*>(result), count, value.bits); break;
    default: unhandled_dtype("a scalar on the cpu", dtype);
  }
}

}  // namespace nk::cpu
