#include "ops/lowering/fast_path.h"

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
    if (x.strides()[axis] != count || x.shape()[axis] == 0) return false;
    count *= x.shape()[axis];
  }
  return count <= kMostElements && x.device().is_cpu();
}

bool is_laid_out_as(const Array& y, const Array& x) {
  return y.device() == x.device() && y.shape() == x.shape() && y.strides() == x.strides();
}

// Whether writing `out` from left to right leaves alone what is still to be read of `x`.
bool spares(const Array& out, const Array& x) {
  const auto to = reinterpret_cast<std::intptr_t>(out.data<void>());
  const auto from = reinterpret_cast<std::intptr_t>(x.data<void>());
  return (to == from && out.dtype() == x.dtype()) || to - from >= x.nbytes() ||
         from - to >= out.nbytes();
}

bool has_loop(ScalarOp op, DType dtype) {
  if (!is_complex(dtype)) return computes_in(op, dtype);
  return op == ScalarOp::add || op == ScalarOp::subtract || op == ScalarOp::multiply;
}

DType result_dtype(ScalarOp op, const Array& x) {
  return gives_bool(op) ? DType::bool_ : x.dtype();
}

}  // namespace

bool takes_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out) {
  const Array* x = x1.array() != nullptr ? x1.array() : x2.array();
  // Bools need mending first, and a power has special cases and faults.
  if (x == nullptr || x->dtype() == DType::bool_ || op == ScalarOp::pow ||
      op == ScalarOp::wrap_index || !has_loop(op, x->dtype()) || !is_small_and_row_major(*x) ||
      graph::Recorder::active() != nullptr || Profile::any_is_open()) {
    return false;
  }
  if (out &&
      !(out->writable() && out->dtype() == result_dtype(op, *x) && is_laid_out_as(*out, *x))) {
    return false;
  }
  const auto goes_with_x = [&](const Value& value) {
    const Array* y = value.array();
    if (y == nullptr) return value.is_weak() && !is_complex(value.dtype()) && is_float(x->dtype());
    return (y == x || (y->dtype() == x->dtype() && is_laid_out_as(*y, *x))) &&
           (!out || spares(*out, *y));
  };
  Live* live = Live::active();
  return goes_with_x(x1) && goes_with_x(x2) && (live == nullptr || live->skips_queue(x->size()));
}

Array apply_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out) {
  const Array& x = x1.array() != nullptr ? *x1.array() : *x2.array();
  const auto operand = [&](const Value& value) -> cpu::FastOperand {
    if (value.array() != nullptr) return {value.array()->data<void>()};
    return {nullptr, value.scalar()->bits(x.dtype())};
  };
  const DType dtype = result_dtype(op, x);
  std::shared_ptr<void> block;
  if (!out) block = context(kCpu).pool().allocate(x.size() * itemsize(dtype));
  const Buffer buffer = out ? out->buffer() : Buffer{block.get()};
  cpu::apply_fast_path(op, x.dtype(), buffer.address(), operand(x1), operand(x2), x.size());
  return out ? *out : Array(kCpu, dtype, x.shape(), x.strides(), buffer, std::move(block));
}

}  // namespace nk
