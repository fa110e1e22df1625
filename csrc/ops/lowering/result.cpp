#include "ops/lowering/result.h"

#include <algorithm>
#include <cmath>

#include "core/overlap.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/live/live.h"
#include "ops/lowering/context.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

bool can_write_directly(const Result& result, const Reads& reads, const Array& out) {
  if (out.dtype() != result.dtype || (reads.may_fault && result.device.is_cpu())) return false;
  return std::ranges::none_of(reads.arrays, [&](const Array* input) {
    return may_overlap(*input, out) && !(reads.in_place && is_same_view(*input, out));
  });
}

void check_blend(const Result& result, const Blend& blend, const Out& out) {
  if (blend.accumulates() && !out) {
    fail<ValueError>(result.op, ": beta=", blend.beta, " scales the old result, so it needs out");
  }
  check_factor(result.op, "alpha", blend.alpha, result.dtype);
  check_factor(result.op, "beta", blend.beta, result.dtype);
}

// out = fresh + beta * out, in a dtype that holds both.
Array add_to_out(std::string_view op, const Array& fresh, const Blend& blend, const Array& out) {
  Expression e(op);
  if (!blend.accumulates()) return e.evaluate(e.load(fresh), out);
  const DType dtype = promote(fresh.dtype(), out.dtype());
  const Term old = e.load(out, dtype) * e.factor(blend.beta, dtype);
  return e.evaluate(cast(e.load(fresh, dtype) + old, out.dtype()), out);
}

}  // namespace

Array Result::allocate() const {
  check_shape(op, shape, dtype);
  Dims strides = order.empty() ? contiguous_strides(shape) : dense_strides(shape, order);
  if (graph::Recorder* recorder = graph::Recorder::active())
    return recorder->allocate(device, dtype, shape, strides);
  const std::int64_t bytes = element_count(shape) * itemsize(dtype);
  std::shared_ptr<void> block = context(device).pool().allocate(bytes);
  if (Live* live = Live::active(); live != nullptr && live->device() == device)
    live->note_allocation(block, bytes);
  const Buffer buffer{block.get()};
  return {device, dtype, shape, std::move(strides), buffer, std::move(block)};
}

void Result::check_out(const Array& out) const {
  check_same_device(op, device, out.device());
  if (out.shape() != shape) {
    fail<ValueError>(op, ": out has shape ", out.shape(), ", but the result has ", shape);
  }
  if (!can_cast_same_kind(dtype, out.dtype())) {
    fail<TypeError>(op, ": the ", dtype, " result cannot be written to ", out.dtype(),
                    " by a same_kind cast");
  }
  check_writable(op, "out", out);
}

void check_writable(std::string_view op, std::string_view name, const Array& x) {
  if (!x.writable()) fail<ValueError>(op, ": ", name, " is read-only");
  if (overlaps_itself(x)) {
    fail<ValueError>(op, ": ", name, " overlaps itself (shape ", x.shape(), ", element strides ",
                     x.strides(), "), so it cannot be written");
  }
}

void check_factor(std::string_view op, std::string_view name, const Scalar& factor, DType dtype) {
  if (is_complex(dtype)) return;
  if (is_complex(factor.dtype()))
    fail<TypeError>(op, ": ", name, "=", factor, " must be a real number for ", dtype, " data");
  if (is_float(dtype)) return;
  const double value = factor.real();
  // Past 2^53 a float no longer says which integer was meant.
  if (is_float(factor.dtype()) && (value != std::trunc(value) || std::abs(value) > 0x1p53)) {
    fail<TypeError>(op, ": ", name, "=", factor, " must be an integer for ", dtype,
                    " data; cast the data to a float first");
  }
  const Scalar whole = is_float(factor.dtype()) ? Scalar(std::llround(value)) : factor;
  if (dtype == DType::bool_ ? value != 0 && value != 1 : whole.side_of_range(dtype) != 0) {
    fail<OverflowError>(op, ": ", name, "=", factor, " is out of range for ", dtype);
  }
}

Array deliver(const Result& result, const Reads& reads, const Out& out, const Blend& blend,
              const std::function<void(const Array&, const Blend&)>& compute) {
  for (const Array* input : reads.arrays) {
    check_same_device(result.op, result.device, input->device());
  }
  check_blend(result, blend, out);
  if (out) result.check_out(*out);
  if (out && can_write_directly(result, reads, *out)) {
    compute(*out, blend);
    return *out;
  }
  Array fresh = result.allocate();
  compute(fresh, Blend{blend.alpha});
  return out ? add_to_out(result.op, fresh, blend, *out) : fresh;
}

Array deliver(const Result& result, const Reads& reads, const Out& out,
              const std::function<void(const Array&)>& compute) {
  return deliver(result, reads, out, {},
                 [&](const Array& target, const Blend&) { compute(target); });
}

}  // namespace nk
