#pragma once

#include <optional>

#include "core/array.h"
#include "core/scalar_op.h"
#include "ops/value.h"

namespace nk {

// Any row of core/scalar_ops.def, with NumPy's broadcasting and promotion.
// An array after `x` is a second operand unless it is spelt as an Out.
Array apply(ScalarOp op, const Value& x);
template <std::same_as<Out> Target>
Array apply(ScalarOp op, const Value& x, const Target& out);
Array apply(ScalarOp op, const Value& x1, const Value& x2, const Out& out = {});

Array log(const Value& x, double base, const Out& out = {});

// The complex conjugate, which of a real number is a copy.
Array conj(const Value& x, const Out& out = {});

// As `maximum` and `minimum`, but NaN only if both are.
Array fmax(const Value& x1, const Value& x2, const Out& out = {});
Array fmin(const Value& x1, const Value& x2, const Out& out = {});

Array where(const Value& condition, const Value& x1, const Value& x2, const Out& out = {});

using Bound = std::optional<Value>;
Array clip(const Value& x, const Bound& min, const Bound& max, const Out& out = {});

// These keep the dtype of `x`.
Array relu(const Array& x, const Scalar& negative_slope = 0, const Out& out = {});
// 1 where x > 0, else the slope.
Array relu_mask(const Array& x, const Scalar& negative_slope = 0, const Out& out = {});
// 1 where min <= x <= max, else 0.
Array clip_mask(const Array& x, const Bound& min, const Bound& max, const Out& out = {});

}  // namespace nk
