#include "ops/math/integers.h"

#include "core/support/error.h"
#include "ops/lowering/expression.h"

namespace nk {
namespace {

// Unsigned, so that the lowest integer has one too.
Term unsigned_magnitude(Expression& e, const Value& x, DType dtype) {
  const DType word = itemsize(dtype) == 8 ? DType::uint64 : DType::uint32;
  if (x.array() != nullptr && !is_signed(x.dtype())) return e.load(x, word);
  return cast(apply(ScalarOp::abs, e.load(x, dtype)), word);
}

Array of_magnitudes(std::string_view op, Term (*formula)(Term, Term), const Value& x1,
                    const Value& x2, const Out& out) {
  const DType dtype = result_type({&x1, &x2});
  if (!is_integer(dtype)) {
    fail<TypeError>(op, ": needs integers, but ", x1.dtype(), " and ", x2.dtype(), " give ", dtype,
                    "; cast both to one integer dtype");
  }
  Expression e(op);
  const Term first = unsigned_magnitude(e, x1, dtype);
  return e.evaluate(cast(formula(first, unsigned_magnitude(e, x2, dtype)), dtype), out);
}

}  // namespace

Array gcd(const Value& x1, const Value& x2, const Out& out) {
  const auto formula = [](Term a, Term b) { return apply(ScalarOp::gcd, a, b); };
  return of_magnitudes("gcd", formula, x1, x2, out);
}

Array lcm(const Value& x1, const Value& x2, const Out& out) {
  const auto formula = [](Term a, Term b) {
    return apply(ScalarOp::floor_divide, a, apply(ScalarOp::gcd, a, b)) * b;
  };
  return of_magnitudes("lcm", formula, x1, x2, out);
}

Array bitwise_count(const Value& x, const Out& out) {
  if (!is_integer(x.dtype()) && x.dtype() != DType::bool_)
    fail<TypeError>("bitwise_count: needs integers or bool, not ", x.dtype());
  Expression e("bitwise_count");
  const Term count = apply(ScalarOp::count_ones, unsigned_magnitude(e, x, x.dtype()));
  return e.evaluate(cast(count, DType::uint8), out);
}

}  // namespace nk
