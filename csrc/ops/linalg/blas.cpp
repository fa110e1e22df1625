#include "ops/linalg/blas.h"

#include "core/support/error.h"
#include "ops/arrays/parts.h"
#include "ops/arrays/views.h"
#include "ops/linalg/products.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"
#include "ops/math/complex_reductions.h"

namespace nk::blas {
namespace {

// The size past which a norm's data is scaled, and the factor that then shrinks it.
std::pair<double, double> norm_scales(DType dtype) {
  switch (dtype) {
    case DType::float32: return {0x1p40, 0x1p-84};
    case DType::float64: return {0x1p400, 0x1p-600};
    default: unhandled_dtype("nrm2", dtype);
  }
}

Array matrix(std::string_view op, std::string_view name, const Array& x, bool transposed) {
  check_rank(op, name, x, 2);
  return transposed ? matrix_transpose(x) : x;
}

// alpha * x, in the compute dtype of `dtype`.
Term scaled(Expression& e, std::string_view op, const Value& alpha, const Array& x, DType dtype) {
  const Term value = e.load(x, dtype);
  if (alpha.array() != nullptr) check_rank(op, "alpha", *alpha.array(), 0);
  return value * e.load(alpha, is_float(dtype) ? compute_dtype(dtype) : dtype);
}

// |x|, in a dtype that holds the magnitude of the most negative integer too.
Term magnitude(Expression& e, const Array& x) {
  const Term value = apply(ScalarOp::abs, e.load(x, promote(x.dtype(), DType::uint8)));
  if (!is_signed(value.dtype())) return value;
  return cast(value, value.dtype() == DType::int64 ? DType::uint64 : DType::uint32);
}

}  // namespace

Array gemm(const Array& a, const Array& b, const Blend& blend, bool trans_a, bool trans_b,
           const Out& out, Precision precision) {
  const Array left = matrix("gemm", "a", a, trans_a);
  return product("gemm", left, matrix("gemm", "b", b, trans_b),
                 {.precision = precision, .blend = blend, .out = out});
}

Array gemv(const Array& a, const Array& x, const Blend& blend, bool trans, const Out& out,
           Precision precision) {
  check_rank("gemv", "x", x, 1);
  return product("gemv", matrix("gemv", "a", a, trans), x,
                 {.precision = precision, .blend = blend, .out = out});
}

Array dot(const Array& x, const Array& y, const Out& out) {
  check_same_shape("dot", x, y);
  const DType dtype = promote(x.dtype(), y.dtype());
  const ReduceOptions options{.out = out};
  Expression e("dot");
  const Term first = e.load(x, dtype);
  const Term term = first * e.load(y, dtype);
  const Reduction reduction = dtype == DType::bool_ ? Reduction::max : Reduction::sum;
  return Reducer("dot", x, options).run(e, term, reduction, {dtype}, 0);
}

Array asum(const Array& x, const Out& out) {
  const DType dtype = sum_dtype(x.dtype());
  const ReduceOptions options{.out = out};
  Expression e("asum");
  const Term term = apply(ScalarOp::abs, e.load(x, dtype));
  return Reducer("asum", x, options).run(e, term, Reduction::sum, {real_dtype(dtype)}, 0);
}

Array nrm2(const Array& x, const Out& out) {
  constexpr std::string_view kOp = "nrm2";
  if (is_complex(x.dtype())) return nrm2(as_real(x), out);
  const DType dtype = mean_dtype(x.dtype());
  const DType wide = compute_dtype(dtype);
  const ReduceOptions options;
  const Reducer reducer(kOp, x, options);

  Expression sizes(kOp);
  const Term size = apply(ScalarOp::abs, sizes.load(x, wide));
  const Array peak = reducer.run(sizes, size, Reduction::max, {wide}, 0);

  // A power of two scales exactly, and one of three leaves room for the squares of any data.
  const auto [large, shrink] = norm_scales(wide);
  Expression choice(kOp);
  const Term top = choice.load(peak);
  const Term is_large = top > choice.factor(large, wide);
  const Term is_small = top < choice.factor(1 / large, wide);
  Term chosen = choice.factor(1, wide);
  chosen = select(is_large, choice.factor(shrink, wide), chosen);
  chosen = select(is_small, choice.factor(1 / shrink, wide), chosen);
  const Array scale = choice.evaluate(chosen);

  Expression squares(kOp);
  const Term value = squares.load(x, wide);
  const Term term = value * squares.load(scale);
  const Array norm = reducer.run(squares, apply(ScalarOp::square, term), Reduction::sum,
                                 {wide, {}, ScalarOp::sqrt}, 0);
  Expression e(kOp);
  const Term first = e.load(norm);
  return e.evaluate(cast(first / e.load(scale), dtype), out);
}

Array max_idx(const Array& x, const Out& out) {
  const ReduceOptions options{.out = out};
  if (is_complex(x.dtype()))
    return reduce_complex("max_idx", Reduction::argmax, x, options, x.dtype());
  Expression e("max_idx");
  const Term value = e.load(x, promote(x.dtype(), DType::uint8));
  return Reducer("max_idx", x, options).run(e, value, Reduction::argmax, {DType::int64});
}

Array iamax(const Array& x, const Out& out) {
  const ReduceOptions options{.out = out};
  Expression e("iamax");
  return Reducer("iamax", x, options).run(e, magnitude(e, x), Reduction::argmax, {DType::int64});
}

Array axpy(const Value& alpha, const Array& x, const Array& y) {
  check_same_shape("axpy", x, y);
  const Value data = x;
  const Value target = y;
  const DType dtype = result_type({&alpha, &data, &target});
  Expression e("axpy");
  const Term term = scaled(e, "axpy", alpha, x, dtype);
  return e.evaluate(cast(term + e.load(y, dtype), dtype), y);
}

Array scal(const Value& alpha, const Array& x) {
  const Value data = x;
  const DType dtype = result_type({&alpha, &data});
  Expression e("scal");
  return e.evaluate(cast(scaled(e, "scal", alpha, x, dtype), dtype), x);
}

Array copy(const Array& x, const Array& y) {
  Expression e("copy");
  return e.evaluate(e.load(x), y);
}

}  // namespace nk::blas
