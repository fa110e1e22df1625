#include "ops/linalg/products.h"

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/linalg/complex_products.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/result.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

// Integer products wrap, so signed kernels serve the unsigned dtypes too.
DType kernel_dtype(DType dtype) {
  if (is_float(dtype)) return dtype;
  return itemsize(dtype) == 8 ? DType::int64 : DType::int32;
}

Array as_kernel_dtype(const Array& x, DType dtype) {
  const bool same_bits = is_integer(dtype) && itemsize(x.dtype()) == itemsize(dtype);
  return same_bits ? x.reinterpreted(dtype) : as_dtype(x, dtype);
}

Dims batch_shape(const Array& matrix) { return {matrix.shape().begin(), matrix.shape().end() - 2}; }

// All three are matrices or batches of them, in the kernel's dtype.
void launch_gemm(const Array& a, const Array& b, const Array& target, const ProductOptions& options,
                 const Blend& blend) {
  const Dims batch = batch_shape(target);
  const std::int64_t m = target.shape()[batch.size()];
  const std::int64_t n = target.shape().back();
  const std::int64_t k = a.shape().back();
  Launch launch(Gemm{options.precision, options.activation, blend.accumulates()});
  launch.output(target);
  // An empty sum is a product of zeros, which leaves the epilogue to the kernel.
  const Out zero = k == 0 ? Out(zeros({}, target.dtype(), target.device())) : Out();
  const std::int64_t depth = zero ? 1 : k;
  launch.input(zero ? *zero : a, joined(batch, {m, depth}));
  launch.input(zero ? *zero : b, joined(batch, {depth, n}));
  if (options.bias) launch.input(*options.bias, target.shape());
  launch.blend(blend).run();
}

// The CPU's products would first copy strided vectors, which its sums read where they lie.
bool suits_a_sum(const Array& a, const Array& b) {
  constexpr std::int64_t kLongVector = 1024;
  return a.ndim() == 1 && b.ndim() == 1 && a.shape()[0] >= kLongVector && a.device().is_cpu() &&
         is_compute_dtype(a.dtype()) && (a.strides()[0] != 1 || b.strides()[0] != 1);
}

// Of matrices or vectors that have one float dtype and device, and a sum that is not empty.
Array plain_product(const Array& a, const Array& b, Precision precision) {
  const bool has_rows = a.ndim() == 2;
  const bool has_columns = b.ndim() == 2;
  Result result{"matmul", a.device(), a.dtype()};
  if (has_rows) result.shape.push_back(a.shape()[0]);
  if (has_columns) result.shape.push_back(b.shape()[1]);
  Array target = result.allocate();
  if (suits_a_sum(a, b)) {
    Expression e("matmul");
    const Term first = e.load(a);
    e.reduce(first * e.load(b), Reduction::sum, {0}, {a.dtype()}, target);
    return target;
  }
  const std::int64_t m = has_rows ? a.shape()[0] : 1;
  const std::int64_t k = b.shape()[0];
  const std::int64_t n = has_columns ? b.shape()[1] : 1;
  // An axis that the array lacks gets stride 0.
  const auto strides = [](const Array& x, bool rows, bool columns) {
    return Dims{rows ? x.strides()[0] : 0, columns ? x.strides().back() : 0};
  };
  Launch(Gemm{precision, Activation::none, false})
      .output(target, {m, n}, strides(target, has_rows, has_columns))
      .input(a, {m, k}, strides(a, has_rows, true))
      .input(b, {k, n}, strides(b, true, has_columns))
      .blend({})
      .run();
  return target;
}

void multiply_into(const Array& a, const Array& b, const Array& target,
                   const ProductOptions& options, const Blend& blend) {
  const DType dtype = kernel_dtype(target.dtype());
  const Array wide_target = as_kernel_dtype(target, dtype);
  launch_gemm(as_kernel_dtype(a, dtype), as_kernel_dtype(b, dtype), wide_target, options, blend);
  if (itemsize(dtype) != itemsize(target.dtype())) assign(target, wide_target);
}

}  // namespace

Array product(std::string_view op, const Array& a, const Array& b, const ProductOptions& options) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    fail<ValueError>(op, ": shapes ", a.shape(), " and ", b.shape(),
                     " must have at least one dimension each; use multiply() for a scalar");
  }
  const Array left = a.ndim() == 1 ? expand_dims(a, {0}) : a;
  const Array right = b.ndim() == 1 ? expand_dims(b, {1}) : b;
  const std::int64_t rows = right.shape()[right.ndim() - 2];
  if (left.shape().back() != rows) {
    fail<ValueError>(op, ": shapes ", a.shape(), " and ", b.shape(),
                     " do not match: the first has ", left.shape().back(),
                     " columns, but the second ", rows, " rows");
  }

  Result result{op, a.device(), promote(a.dtype(), b.dtype()),
                broadcast_shapes(op, batch_shape(left), batch_shape(right))};
  Dims vector_axes;
  if (a.ndim() == 1)
    vector_axes.push_back(-2);
  else
    result.shape.push_back(a.shape()[a.ndim() - 2]);
  if (b.ndim() == 1)
    vector_axes.push_back(-1);
  else
    result.shape.push_back(b.shape().back());

  if (options.bias || options.activation != Activation::none) check_real(op, result.dtype);
  Reads reads{{&a, &b}};
  if (options.bias) reads.arrays.push_back(&*options.bias);
  return deliver(result, reads, options.out, options.blend,
                 [&](const Array& target, const Blend& blend) {
                   const Array matrices = expand_dims(target, vector_axes);
                   if (is_complex(result.dtype)) {
                     multiply_complex(op, left, right, matrices, options.precision, blend);
                   } else {
                     multiply_into(left, right, matrices, options, blend);
                   }
                 });
}

Array matmul(const Array& a, const Array& b, Precision precision, const Out& out) {
  // On small matrices, the general steps take longer than the product.
  const auto is_unbatched = [](const Array& x) { return x.ndim() == 1 || x.ndim() == 2; };
  if (!out && is_unbatched(a) && is_unbatched(b) && a.shape().back() == b.shape()[0] &&
      b.shape()[0] > 0 && is_float(a.dtype()) && a.dtype() == b.dtype() &&
      a.device() == b.device()) {
    return plain_product(a, b, precision);
  }
  return product("matmul", a, b, {.precision = precision, .out = out});
}

}  // namespace nk
