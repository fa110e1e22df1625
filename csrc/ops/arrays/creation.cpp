#include "ops/arrays/creation.h"

#include <cmath>
#include <limits>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/context.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

Scalar::Whole whole_count(const Scalar& start, const Scalar& stop, const Scalar& step) {
  const int sign = step.whole() < 0 ? -1 : 1;
  return ceil_div(std::max<Scalar::Whole>(sign * (stop.whole() - start.whole()), 0),
                  sign * step.whole());
}

std::int64_t range_length(const Scalar& start, const Scalar& stop, const Scalar& step,
                          bool is_whole) {
  if (step.real() == 0) fail<ValueError>("arange: step must not be 0");
  const double estimate = std::ceil((stop.real() - start.real()) / step.real());
  if (std::isnan(estimate) || estimate >= 0x1p62) {
    fail<ValueError>("arange: from ", start, " to ", stop, " by ", step, " has no usable length");
  }
  const double largest =
      std::max({std::abs(start.real()), std::abs(stop.real()), std::abs(step.real())});
  if (is_whole && largest < Scalar::kHugest)
    return static_cast<std::int64_t>(whole_count(start, stop, step));
  // A quotient that underflows still leaves the first element.
  const bool has_first = step.real() > 0 ? start.real() < stop.real() : start.real() > stop.real();
  return has_first ? static_cast<std::int64_t>(std::max(estimate, 1.0)) : 0;
}

}  // namespace

Array empty(const Dims& shape, DType dtype, Device device) {
  return Result{"empty", device, dtype, shape}.allocate();
}

Array empty_unpooled(const Dims& shape, DType dtype, Device device) {
  check_shape("empty_unpooled", shape, dtype);
  constexpr std::size_t kAlignment = 64;
  const std::size_t bytes =
      round_up(std::max<std::size_t>(element_count(shape) * itemsize(dtype), 1), kAlignment);
  Allocator& allocator = context(device).backend();
  void* handle = allocator.allocate(bytes);
  if (handle == nullptr) {
    fail<MemoryError>("empty_unpooled: cannot allocate ", byte_count_text(bytes), " on ", device);
  }
  const std::shared_ptr<void> block(
      handle, [&allocator, bytes](void* done) { allocator.release(done, bytes); });
  return {device, dtype, shape, contiguous_strides(shape), {handle}, block};
}

Array empty_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return Result{"empty_like", device.value_or(x.device()), dtype.value_or(x.dtype()), x.shape(),
                x.memory_order()}
      .allocate();
}

Array full(const Dims& shape, const Value& value, DType dtype, Device device) {
  Array result = Result{"full", device, dtype, shape}.allocate();
  assign(result, value, "full");
  return result;
}

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step,
             std::optional<DType> requested, Device device) {
  for (const Scalar* x : {&start, &stop, &step}) check_real("arange", x->dtype());
  const bool is_whole =
      !is_float(start.dtype()) && !is_float(stop.dtype()) && !is_float(step.dtype());
  const DType dtype = requested.value_or(is_whole ? DType::int64 : DType::float64);
  if (dtype == DType::bool_) fail<TypeError>("arange: needs a numeric dtype, not bool");
  if (is_integer(dtype)) {
    check_factor("arange", "start", start, dtype);
    check_factor("arange", "step", step, step.real() < 0 ? DType::int64 : DType::uint64);
  }
  const std::int64_t length = range_length(start, stop, step, is_whole);
  if (is_whole && !requested && length > 0) {
    const Scalar::Whole last = start.whole() + (length - 1) * step.whole();
    if (last != static_cast<std::int64_t>(last)) {
      fail<OverflowError>("arange: from ", start, " to ", stop,
                          " passes the range of int64; give a dtype");
    }
  }
  Array result = Result{"arange", device, dtype, {length}}.allocate();

  // Integers wrap as NumPy's do, so a negative step serves an unsigned dtype too.
  const DType wide = compute_dtype(real_dtype(dtype));
  const auto operand = [&](const Scalar& x) {
    const Scalar whole = is_float(x.dtype()) ? Scalar(std::llround(x.real())) : x;
    return is_float(wide) ? x : whole.with_dtype(x.real() < 0 ? DType::int64 : DType::uint64);
  };
  Expression e("arange");
  const bool is_long = length > std::numeric_limits<std::uint32_t>::max();
  const Term index = cast(e.position(is_long ? DType::uint64 : DType::uint32), wide);
  const Term offset = index * e.load(operand(step), wide);
  e.store(cast(offset + e.load(operand(start), wide), dtype), result);
  return result;
}

}  // namespace nk
