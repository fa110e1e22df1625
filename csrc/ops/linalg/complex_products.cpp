// A complex product is one real product with four times the multiply-adds. A matrix with dense rows
// is also a real one with twice the columns, so at most one operand needs rearranging.

#include "ops/linalg/complex_products.h"

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/indexing/strided.h"
#include "ops/linalg/products.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

// With more rows than this, halving the multiply-adds repays a copy of the other operand.
constexpr std::int64_t kRowsWorthACopy = 32;

bool has_dense_rows(const Array& x) { return x.shape().back() == 1 || x.strides().back() == 1; }

// The real matrix whose columns are in turn the real and the imaginary parts of those of `x`.
Array side_by_side(const Array& x) { return view_as(x, real_dtype(x.dtype())); }

// A matrix that a batch repeats is rearranged only once.
Array without_repeated_matrices(Array x) {
  for (std::size_t axis = 0; axis + 2 < x.ndim(); ++axis) {
    if (x.strides()[axis] == 0) x = slice_axis(x, axis, 0, 1);
  }
  return x;
}

void sum_products(std::string_view op, const Array& a, const Array& b, bool conjugates_a,
                  const Array& target) {
  if (a.shape().back() == 0) return assign(target, 0, op);
  const DType dtype = target.dtype();
  Expression e(op);
  const Term x = e.load(a, dtype);
  const Term first = conjugates_a ? complex(real(x), apply(ScalarOp::negative, imag(x))) : x;
  const Term term = first * e.load(b, dtype);
  e.reduce(term, Reduction::sum, {static_cast<std::int64_t>(target.ndim())}, {dtype}, target);
}

class ComplexProduct {
 public:
  ComplexProduct(std::string_view op, Array a, Array b, Array target, Precision precision)
      : op_(op),
        a_(std::move(a)),
        b_(std::move(b)),
        target_(std::move(target)),
        precision_(precision) {}

  void run() const {
    const ComplexProduct flipped = transposed();
    const bool has_one_row = flipped.has_one_column();
    // A GPU's products waste most of a tile on two columns, while its sums run at the memory's
    // rate.
    if (target_.device().is_cpu() ? has_one_row && has_one_column()
                                  : has_one_row || has_one_column()) {
      return (has_one_column() ? *this : flipped).by_sums();
    }
    if (suits_real_left()) return with_real_left();
    if (flipped.suits_real_left()) return flipped.with_real_left();
    const ComplexProduct& cheaper = expansion_cost() <= flipped.expansion_cost() ? *this : flipped;
    const std::int64_t cost_by_parts =
        flipped.cost_of_dense(flipped.b_) + cost_of_dense(b_) + 4 * target_.size();
    cheaper.expansion_cost() <= cost_by_parts ? cheaper.by_expansion() : by_parts();
  }

 private:
  ComplexProduct transposed() const {
    return {op_, matrix_transpose(b_), matrix_transpose(a_), matrix_transpose(target_), precision_};
  }

  DType dtype() const { return target_.dtype(); }
  bool has_one_column() const { return b_.shape().back() == 1; }
  bool is_usable(const Array& x) const { return x.dtype() == dtype() && has_dense_rows(x); }

  // Costs count the elements that are read or written outside the real product.
  std::int64_t cost_of_dense(const Array& x) const { return is_usable(x) ? 0 : 2 * x.size(); }
  std::int64_t expansion_cost() const {
    return cost_of_dense(a_) + 4 * b_.size() + cost_of_dense(target_);
  }

  bool suits_real_left() const {
    return !is_complex(a_.dtype()) &&
           (is_usable(b_) || a_.shape()[a_.ndim() - 2] > kRowsWorthACopy);
  }

  Array blank(const Dims& shape) const { return empty(shape, dtype(), target_.device()); }

  Array dense(const Array& x) const {
    return is_usable(x) ? x : astype(x, dtype(), blank(x.shape()));
  }

  // result = left @ right, for real matrices and a result that is seen as one.
  void multiply_real(const Array& left, const Array& right, const Array& result) const {
    const Array sums = is_usable(result) ? result : blank(result.shape());
    const Dims batch = slice(sums.shape(), 0, sums.ndim() - 2);
    product(op_,
            broadcast_to(left, joined(batch, slice(left.shape(), left.ndim() - 2, left.ndim()))),
            right, {.precision = precision_, .out = side_by_side(sums)});
    assign(result, sums, op_);
  }

  void by_sums() const {
    const Dims shape = joined(slice(target_.shape(), 0, target_.ndim() - 1), {a_.shape().back()});
    sum_products(op_, broadcast_to(a_, shape), matrix_transpose(b_), false,
                 squeeze(target_, Dims{-1}));
  }

  void with_real_left() const {
    multiply_real(as_dtype(a_, real_dtype(dtype())), side_by_side(dense(b_)), target_);
  }

  // Each row of b becomes two: itself, for a's real parts, and i times itself, for the imaginary.
  void by_expansion() const {
    const std::size_t last = b_.ndim() - 1;
    Dims shape = b_.shape();
    shape[last - 1] *= 2;
    const Array expanded = blank(shape);
    const std::int64_t rows = b_.shape()[last - 1];
    assign(slice_axis(expanded, last - 1, 0, rows, 2), b_, op_);
    Expression e(op_);
    const Term z = e.load(b_, dtype());
    e.store(complex(apply(ScalarOp::negative, imag(z)), real(z)),
            slice_axis(expanded, last - 1, 1, rows, 2));
    multiply_real(side_by_side(dense(a_)), side_by_side(expanded), target_);
  }

  // The real and the imaginary part of each row of a multiply b as two rows, which are then joined.
  void by_parts() const {
    const std::size_t axis = target_.ndim() - 2;
    const std::int64_t rows = target_.shape()[axis];
    Dims shape = target_.shape();
    shape[axis] *= 2;
    const Array both = blank(shape);
    multiply_real(matrix_transpose(side_by_side(dense(matrix_transpose(a_)))),
                  side_by_side(dense(b_)), both);
    const Array of_real = slice_axis(both, axis, 0, rows, 2);
    const Array of_imaginary = slice_axis(both, axis, 1, rows, 2);
    Expression e(op_);
    const Term first = e.load(of_real);
    const Term second = e.load(of_imaginary);
    e.store(complex(real(first) - imag(second), imag(first) + real(second)), target_);
  }

  std::string_view op_;
  Array a_;
  Array b_;
  Array target_;
  Precision precision_;
};

}  // namespace

void multiply_complex(std::string_view op, const Array& a, const Array& b, const Array& target,
                      Precision precision, const Blend& blend) {
  if (target.size() == 0) return;
  const bool blends = blend.scales() || blend.accumulates();
  const Array sums = blends ? empty(target.shape(), target.dtype(), target.device()) : target;
  if (a.shape().back() == 0) {
    assign(sums, 0, op);
  } else {
    ComplexProduct(op, without_repeated_matrices(a), without_repeated_matrices(b), sums, precision)
        .run();
  }
  if (!blends) return;
  Expression e(op);
  Term value = e.load(sums);
  if (blend.scales()) value = value * blend.alpha;
  if (blend.accumulates()) value = value + e.load(target) * blend.beta;
  e.store(value, target);
}

Array conjugated_dot(std::string_view op, const Array& a, const Array& b, const Out& out) {
  if (a.ndim() == 0 || b.ndim() == 0 || a.shape().back() != b.shape().back()) {
    fail<ValueError>(op, ": shapes ", a.shape(), " and ", b.shape(),
                     " must end in axes of one length");
  }
  const Dims shape = broadcast_shapes(op, a.shape(), b.shape());
  const Result result{op, a.device(), complex_dtype(promote(a.dtype(), b.dtype())),
                      slice(shape, 0, shape.size() - 1)};
  return deliver(result, {{&a, &b}}, out,
                 [&](const Array& target) { sum_products(op, a, b, true, target); });
}

}  // namespace nk
