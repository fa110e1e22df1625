#include "backends/cpu/fast_path.h"

#include <array>
#include <cstring>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/tiles/narrowing.h"

namespace nk::cpu {
namespace {

ScalarOp on_bools(ScalarOp op) {
  using enum ScalarOp;
  switch (op) {
    case bitwise_and: return logical_and;
    case bitwise_or: return logical_or;
    case bitwise_xor: return logical_xor;
    case bitwise_invert: return logical_not;
    default: return op;
  }
}

}  // namespace

bool has_fast_loop(ScalarOp op, DType dtype) {
  using enum ScalarOp;
  if (dtype == DType::bool_) return computes_in(on_bools(op), dtype);
  if (is_complex(dtype)) return op == add || op == subtract || op == multiply;
  if (is_narrow(dtype))
    return wraps(op) || compares(op) || (is_signed(dtype) && (op == abs || op == sign));
  // A power has special cases and faults.
  return computes_in(op, dtype) && op != pow && op != wrap_index;
}

bool is_light_loop(ScalarOp op) {
  return wraps(op) || compares(op) || changes_sign_bit(op) || info(op).rule == TypeRule::logical;
}

void apply_fast_path(ScalarOp op, DType dtype, void* result, FastOperand x1, FastOperand x2,
                     std::int64_t count) {
  const unsigned uniform = x1.data == nullptr ? 1 : x2.data == nullptr ? 2 : 0;
  std::array<std::uint64_t, kUniformCopies> copies;
  if (uniform != 0) {
    FastOperand& scalar = uniform == 1 ? x1 : x2;
    std::uint64_t bits = scalar.value.bits;
    for (std::int64_t width = 8 * itemsize(dtype); width < 64; width *= 2)
      bits = (bits & ((std::uint64_t{1} << width) - 1)) | bits << width;
    copies.fill(bits);
    scalar.data = copies.data();
  }
  kernel_set().find_apply(dtype == DType::bool_ ? on_bools(op) : op, dtype)(
      result, x1.data, x2.data, nullptr, count, uniform);
}

void cast_fast_path(DType to, void* result, DType from, const void* x, std::int64_t count) {
  if (from == to && to != DType::bool_) {
    std::memcpy(result, x, count * itemsize(to));
  } else {
    kernel_set().find_cast(from, to)(result, x, nullptr, nullptr, count, 0);
  }
}

void fill_fast_path(DType dtype, void* result, ScalarBits value, std::int64_t count) {
  // One element of the commonest size is spared the search for a loop.
  if (count == 1 && itemsize(dtype) == sizeof value.bits)
    return static_cast<void>(std::memcpy(result, &value.bits, sizeof value.bits));
  kernel_set().find_copy(dtype)({static_cast<std::byte*>(result), 0},
                                {reinterpret_cast<std::byte*>(&value.bits), 0, 0}, 1, count);
}

}  // namespace nk::cpu
