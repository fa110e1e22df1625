#include "ops/lowering/fast_path.h"

#include <cstring>

#include "backends/cpu/fast_path.h"
#include "core/runtime/profile.h"
#include "graph/record/recorder.h"
#include "ops/live/live.h"
#include "ops/lowering/context.h"

namespace nk {
namespace {

// Too few for even the slowest function to gain from a second thread.
constexpr std::int64_t kMostElements = 1 << 12;

bool is_small_and_row_major(const Array& x) {
  std::int64_t count = 1;
  for (std::size_t axis = x.ndim(); axis-- > 0;) {
    const std::int64_t extent = x.shape()[axis];
    if (extent == 0 || (extent > 1 && x.strides()[axis] != count)) return false;
    count *= extent;
  }
  return count <= kMostElements && x.device().is_cpu();
}

// For an `x` that is small and row-major.
bool is_laid_out_as(const Array& y, const Array& x) {
  return y.shape() == x.shape() && is_small_and_row_major(y);
}

// Whether writing `out` from left to right leaves alone what is still to be read of `x`.
bool spares(const Array& out, const Array& x) {
  const auto to = reinterpret_cast<std::intptr_t>(out.data<void>());
  const auto from = reinterpret_cast<std::intptr_t>(x.data<void>());
  return (to == from && out.dtype() == x.dtype()) || to - from >= x.nbytes() ||
         from - to >= out.nbytes();
}

// Whether it is one value that goes with arrays of `dtype`, and leaves their dtype as it is.
bool is_uniform_for(const Value& value, DType dtype) {
  if (!is_compute_dtype(dtype) || dtype == DType::bool_) return false;
  if (const Array* x = value.array())
    return x->ndim() == 0 && x->dtype() == dtype && x->device().is_cpu();
  if (!value.is_weak()) return value.dtype() == dtype;
  if (is_float(dtype)) return !is_complex(value.dtype());
  return is_integer(value.dtype()) && value.scalar()->side_of_range(dtype) == 0;
}

ScalarBits uniform_bits(const Value& value, DType dtype) {
  if (value.array() == nullptr) return value.scalar()->bits(dtype);
  const void* element = value.array()->data<void>();
  const auto load = [element]<class T>(T word) {
    std::memcpy(&word, element, sizeof word);
    return ScalarBits::of(word);
  };
  return itemsize(dtype) == 4 ? load(std::uint32_t{}) : load(std::uint64_t{});
}

// Whether the launch must be seen, by a trace or by a profile.
bool is_watched() { return graph::Recorder::active() != nullptr || Profile::any_is_open(); }

// To be asked last: a live call then counts the operation as made.
bool may_run_now(const Array& x) {
  Live* live = Live::active();
  return live == nullptr || live->skips_queue(x.size());
}

Array new_row_major(const Dims& shape, DType dtype) {
  std::shared_ptr<void> block =
      context(kCpu).pool().allocate(element_count(shape) * itemsize(dtype));
  const Buffer buffer{block.get()};
  return {kCpu, dtype, shape, contiguous_strides(shape), buffer, std::move(block)};
}

bool has_loop(ScalarOp op, DType dtype) {
  if (!is_complex(dtype)) return computes_in(op, dtype);
  return op == ScalarOp::add || op == ScalarOp::subtract || op == ScalarOp::multiply;
}

DType result_dtype(ScalarOp op, const Array& x) {
  return gives_bool(op) ? DType::bool_ : x.dtype();
}

// The operand that has the result's shape; null if both are numbers.
const Array* leading_operand(const Value& x1, const Value& x2) {
  const Array* first = x1.array();
  const Array* second = x2.array();
  return first == nullptr || (second != nullptr && second->ndim() > first->ndim()) ? second : first;
}

}  // namespace

bool takes_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out) {
  const Array* x = leading_operand(x1, x2);
  // Bools need mending first, and a power has special cases and faults.
  if (x == nullptr || x->dtype() == DType::bool_ || op == ScalarOp::pow ||
      op == ScalarOp::wrap_index || !has_loop(op, x->dtype()) || !is_small_and_row_major(*x) ||
      is_watched()) {
    return false;
  }
  if (out &&
      !(out->writable() && out->dtype() == result_dtype(op, *x) && is_laid_out_as(*out, *x))) {
    return false;
  }
  const auto goes_with_x = [&](const Value& value) {
    const Array* y = value.array();
    if (y == nullptr || y->ndim() < x->ndim()) return is_uniform_for(value, x->dtype());
    return (y == x || (y->dtype() == x->dtype() && is_laid_out_as(*y, *x))) &&
           (!out || spares(*out, *y));
  };
  return goes_with_x(x1) && goes_with_x(x2) && may_run_now(*x);
}

Array apply_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out) {
  const Array& x = *leading_operand(x1, x2);
  const auto operand = [&](const Value& value) -> cpu::FastOperand {
    const Array* y = value.array();
    if (y != nullptr && y->ndim() == x.ndim()) return {y->data<void>()};
    return {nullptr, uniform_bits(value, x.dtype())};
  };
  Array result = out ? *out : new_row_major(x.shape(), result_dtype(op, x));
  cpu::apply_fast_path(op, x.dtype(), result.data<void>(), operand(x1), operand(x2), x.size());
  return result;
}

std::optional<Array> cast_fast_path(const Array& x, DType dtype) {
  const DType from = x.dtype();
  const bool has_cast =
      from == dtype || (from != DType::bool_ && is_compute_dtype(from) && is_compute_dtype(dtype));
  if (!has_cast || !is_small_and_row_major(x) || is_watched() || !may_run_now(x))
    return std::nullopt;
  Array result = new_row_major(x.shape(), dtype);
  cpu::cast_fast_path(dtype, result.data<void>(), from, x.data<void>(), x.size());
  return result;
}

bool assign_fast_path(const Array& target, const Value& value) {
  if (!target.writable() || !is_small_and_row_major(target) || is_watched()) return false;
  const DType dtype = target.dtype();
  if (const Array* x = value.array(); x != nullptr && x->ndim() == target.ndim()) {
    if (x->dtype() != dtype || !is_laid_out_as(*x, target) || !spares(target, *x)) return false;
    if (x->data<void>() == target.data<void>()) return true;
    if (!may_run_now(target)) return false;
    cpu::cast_fast_path(dtype, target.data<void>(), dtype, x->data<void>(), target.size());
    return true;
  }
  if (!is_uniform_for(value, dtype) || !may_run_now(target)) return false;
  cpu::fill_fast_path(dtype, target.data<void>(), uniform_bits(value, dtype), target.size());
  return true;
}

}  // namespace nk
