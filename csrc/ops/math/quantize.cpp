#include "ops/math/quantize.h"

#include <limits>

#include "core/dtype_visit.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/live/fused.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"
#include "ops/math/quantized_parameters.h"

namespace nk {
namespace {

constexpr std::string_view kOp = "quantize";
constexpr int kHighest = 127;

int lowest_level(Scheme scheme) { return scheme == Scheme::affine ? -128 : -127; }

Term clamp(Term x, const Scalar& low, const Scalar& high) {
  return apply(ScalarOp::minimum, apply(ScalarOp::maximum, x, low), high);
}

// A view of a scale or zero point that broadcasts against data of `shape`.
Array broadcast_parameter(std::string_view op, std::string_view name, const Array& parameter,
                          const Dims& shape, std::optional<std::int64_t> axis) {
  if (!axis) check_rank(op, text(name, ", without an axis,"), parameter, 0);
  if (parameter.ndim() == 0) return parameter;
  return along_axis(op, name, parameter, shape, resolve_axis(op, *axis, shape.size()));
}

// A scale or zero point of the caller's, as a new array of the shape that Quantized holds.
Array own_parameter(std::string_view name, const Value& given, DType dtype, const Array& x,
                    std::optional<std::int64_t> axis) {
  if (given.array() != nullptr) {
    check_same_device(kOp, x.device(), given.array()->device());
    broadcast_parameter(kOp, name, *given.array(), x.shape(), axis);
  }
  return full(axis ? Dims{x.shape()[*axis]} : Dims{}, given, dtype, x.device());
}

void check_scale(std::string_view name, const Value& scale) {
  check_values(kOp, name, scale, "positive and finite in float32", [](Term given) {
    const Term held = cast(given, DType::float32);
    return apply(ScalarOp::isfinite, held) & (held > 0);
  });
}

std::pair<Array, Array> take_parameters(const Array& x, const QuantizeOptions& options,
                                        std::optional<std::int64_t> axis) {
  const Value zero = options.zero_point.value_or(0);
  check_real(kOp, options.scale->dtype());
  if (is_float(real_dtype(zero.dtype())))
    fail<TypeError>(kOp, ": zero_point must be an integer, not ", zero.dtype());
  if (options.scheme == Scheme::symmetric) {
    check_values(kOp, "zero_point", zero, "0 in the symmetric scheme",
                 [](Term z) { return apply(ScalarOp::equal, z, 0); });
  } else {
    check_values(kOp, "zero_point", zero, "in [-128, 127]",
                 [](Term z) { return (z >= -128) & (z <= kHighest); });
  }
  const Array scale = own_parameter("scale", *options.scale, DType::float32, x, axis);
  // A number is checked as it was given, which needs no wait for the device.
  check_scale("scale", options.scale->scalar() != nullptr ? *options.scale : Value(scale));
  return {scale, own_parameter("zero_point", zero, DType::int32, x, axis)};
}

std::pair<Array, Array> calibrate(const Array& x, Scheme scheme, std::optional<std::int64_t> axis) {
  const DType wide = compute_dtype(x.dtype());
  const ReduceOptions options{other_axes(axis ? Dims{*axis} : Dims{}, x.ndim())};
  const Reducer reducer(kOp, x, options);
  const auto extreme = [&](Reduction reduction) {
    Expression e(kOp);
    return reducer.run(e, e.load(x, wide), reduction, {wide}, 0);
  };
  const Array smallest = extreme(Reduction::min);
  const Array largest = extreme(Reduction::max);
  const auto depth = [&](Expression& e) {
    return apply(ScalarOp::abs, apply(ScalarOp::minimum, e.load(smallest), 0));
  };

  Expression e(kOp);
  const Term below = depth(e);
  const Term above = apply(ScalarOp::maximum, e.load(largest), 0);
  // Halved first, which is exact, so that the range of any finite data is finite.
  const Term step = scheme == Scheme::affine ? (below * 0.5 + above * 0.5) / 127.5
                                             : apply(ScalarOp::maximum, below, above) / kHighest;
  const Term usable = apply(ScalarOp::maximum, step, double{std::numeric_limits<float>::min()});
  const Term is_zero = (below <= 0) & (above <= 0);
  const Array scale = e.evaluate(cast(select(is_zero, e.factor(1, wide), usable), DType::float32));
  if (scheme == Scheme::symmetric) return {scale, zeros(scale.shape(), DType::int32, x.device())};

  Expression zero(kOp);
  const Term reach = depth(zero);
  const Term level = apply(ScalarOp::round, reach / zero.load(scale, wide)) + lowest_level(scheme);
  return {scale, zero.evaluate(cast(clamp(level, lowest_level(scheme), kHighest), DType::int32))};
}

Quantized round_to_levels(const Array& x, const std::pair<Array, Array>& parameters,
                          const QuantizeOptions& options, std::optional<std::int64_t> axis) {
  const DType wide = compute_dtype(x.dtype());
  const auto& [scale, zero_point] = parameters;
  const Array scales = broadcast_parameter(kOp, "scale", scale, x.shape(), axis);
  const Array zero_points = broadcast_parameter(kOp, "zero_point", zero_point, x.shape(), axis);
  Expression e(kOp);
  const Term data = e.load(x, wide);
  // A number that was given is cheaper to read than the array that holds it.
  const auto parameter = [&](const std::optional<Value>& given, const Array& held) {
    const Scalar* number = given ? given->scalar() : nullptr;
    return number != nullptr ? cast(e.load(*number, held.dtype()), wide) : e.load(held, wide);
  };
  const Term step = parameter(options.scale, scales);
  const Term zero = parameter(options.zero_point, zero_points);
  const Term level =
      clamp(apply(ScalarOp::round, data / step) + zero, lowest_level(options.scheme), kHighest);
  return {e.evaluate(cast(level, DType::int8)), scale, zero_point, axis};
}

// steps * scale, for a result of `dtype`. Rounding to a level moves a value by up to half a step,
// which can take it past the largest finite number. Only such a level saturates.
Term level_value(Term steps, Term scale, DType dtype) {
  // Half a step, and the error of quantize's division.
  constexpr double kMostRounding = 0.501;
  const Term value = steps * scale;
  if (dtype == DType::float64) return value;
  const double largest = largest_float(dtype);
  const Term least = (apply(ScalarOp::abs, steps) - kMostRounding) * scale;
  const Term was_finite = apply(ScalarOp::abs, least) <= largest;
  return select(was_finite, clamp(value, -largest, largest), value);
}

}  // namespace

Quantized quantize(const Array& x, const QuantizeOptions& options) {
  common_float_dtype(kOp, {&x});
  if (options.zero_point && !options.scale) fail<ValueError>(kOp, ": zero_point needs a scale");
  std::optional<std::int64_t> axis;
  if (options.axis) axis = resolve_axis(kOp, *options.axis, x.ndim());
  if (options.scale) return round_to_levels(x, take_parameters(x, options, axis), options, axis);

  Quantized q = fused(x.device(), [&] {
    return round_to_levels(x, calibrate(x, options.scheme, axis), options, axis);
  });
  // Last, since it waits for the device: a row's range and its levels can then be one kernel.
  check_scale("the scale found from x, which needs finite data,", q.scale);
  return q;
}

std::pair<Array, Array> broadcast_parameters(std::string_view op, const Quantized& q) {
  if (q.values.dtype() != DType::int8 || !is_float(q.scale.dtype()) ||
      !is_integer(q.zero_point.dtype())) {
    fail<TypeError>(op, ": needs int8 values, a float scale and an integer zero_point, not ",
                    q.values.dtype(), ", ", q.scale.dtype(), " and ", q.zero_point.dtype());
  }
  return {broadcast_parameter(op, "scale", q.scale, q.values.shape(), q.axis),
          broadcast_parameter(op, "zero_point", q.zero_point, q.values.shape(), q.axis)};
}

Array dequantize(const Quantized& q, DType dtype, const Out& out) {
  constexpr std::string_view kName = "dequantize";
  if (!is_float(dtype)) fail<TypeError>(kName, ": dtype must be a float, not ", dtype);
  const DType wide = compute_dtype(dtype);
  const auto [scales, zero_points] = broadcast_parameters(kName, q);
  Expression e(kName);
  const Term level = e.load(q.values, wide);
  const Term steps = level - e.load(zero_points, wide);
  return e.evaluate(cast(level_value(steps, e.load(scales, wide), dtype), dtype), out);
}

}  // namespace nk
