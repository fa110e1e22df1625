// The table of cases. A new kernel adds a row to `cases`, and its scalar loop to reference.cpp.

#include <algorithm>
#include <cmath>

#include "case.h"
#include "core/support/text.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"
#include "ops/linalg/products.h"
#include "ops/lowering/axis_views.h"
#include "ops/math/elementwise.h"
#include "ops/math/reductions.h"
#include "ops/math/scan.h"
#include "ops/math/softmax.h"
#include "reference.h"

namespace nk::bench {
namespace {

std::string named(std::string_view name, const Input& x) {
  return text(name, " ", x.dtype, " ", x.shape[0], "x", x.shape[1]);
}

Case unary(std::string_view name, ScalarOp op, double (*scalar)(double), const Input& x) {
  return {named(name, x),
          {x},
          [=](const Arrays& in) { return apply(op, in[0]); },
          [=](const HostArrays& in) {
            Values result = in[0];
            for (double& value : result) value = scalar(value);
            return result;
          }};
}

// `y` has the shape of `x`, or of one of its rows.
Case add(std::string_view name, const Input& x, const Input& y) {
  return {named(name, x),
          {x, y},
          [](const Arrays& in) { return apply(ScalarOp::add, in[0], in[1], Out()); },
          [](const HostArrays& in) {
            Values result = in[0];
            for (std::size_t i = 0; i < result.size(); ++i) result[i] += in[1][i % in[1].size()];
            return result;
          }};
}

Case transposing_copy(const Input& x) {
  return {
      named("transposing copy", x),
      {x},
      [](const Arrays& in) { return copy(matrix_transpose(in[0]), Order::row_major); },
      [=](const HostArrays& in) { return reference::transposed(in[0], x.shape[0], x.shape[1]); }};
}

using AxisFunction = Array (*)(const Array&, const Axes&);

// Without an axis, over all elements.
Case along(std::string_view name, AxisFunction kernel, reference::LineFunction line, const Input& x,
           std::optional<int> axis = {}) {
  return {named(axis ? text(name, " axis ", *axis) : text(name, " all"), x),
          {x},
          [=](const Arrays& in) { return kernel(in[0], axis ? Axes(Dims{*axis}) : Axes()); },
          [=](const HostArrays& in) {
            return axis ? reference::along_axis(in[0], x.shape[0], x.shape[1], *axis, line)
                        : line(in[0]);
          }};
}

struct GemmOptions {
  DType dtype = DType::float32;
  std::int64_t batch = 1;
  // Only without a batch.
  bool transpose_a = false;
  bool transpose_b = false;
};

Case gemm(std::int64_t m, std::int64_t n, std::int64_t k, const GemmOptions& options = {}) {
  const DType dtype = options.dtype;
  const std::int64_t batch = options.batch;
  const bool flip_a = options.transpose_a;
  const bool flip_b = options.transpose_b;
  // Positive on average, so that even a single sum has a meaningful relative error.
  const double high = is_float(dtype) ? 1 : 20;
  const Input a{flip_a ? Dims{k, m} : Dims{batch, m, k}, dtype, -high / 2, high};
  const Input b{flip_b ? Dims{n, k} : Dims{batch, k, n}, dtype, -high / 2, high};
  return {text("gemm ", dtype, flip_a ? " T" : " N", flip_b ? "T " : "N ",
               batch > 1 ? text(batch, " of ") : "", m, "x", n, "x", k),
          {a, b},
          [=](const Arrays& in) {
            return matmul(flip_a ? matrix_transpose(in[0]) : in[0],
                          flip_b ? matrix_transpose(in[1]) : in[1]);
          },
          [=](const HostArrays& in) {
            return reference::product(flip_a ? reference::transposed(in[0], k, m) : in[0],
                                      flip_b ? reference::transposed(in[1], n, k) : in[1], m, n, k);
          },
          2 * static_cast<double>(batch * m * n * k)};
}

Case linear_relu(std::int64_t side) {
  Case layer = gemm(side, side, side);
  layer.name += " bias relu";
  layer.inputs[0].low = -1;
  layer.inputs.push_back({{side}});
  layer.run = [](const Arrays& in) {
    return product("linear", in[0], in[1], {.bias = in[2], .activation = Activation::relu});
  };
  layer.reference = [=](const HostArrays& in) {
    Values y = reference::product(in[0], in[1], side, side, side);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = std::max(y[i] + in[2][i % side], 0.0);
    return y;
  };
  return layer;
}

}  // namespace

void append(std::vector<Case>& all, const std::vector<Case>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

std::vector<Case> cases(const Sizes& sizes) {
  const auto [rows, columns, side, batch, image] = sizes;
  const Input x{{rows, columns}, DType::float32, -4, 4};
  const Input positive{x.shape, DType::float32, 0.01, 4};
  const Input doubles{{rows / 2, columns}, DType::float64, -4, 4};
  const Input short_rows{{rows * columns / 128, 128}, DType::float32, -4, 4};

  const AxisFunction sum_of = [](const Array& a, const Axes& axes) { return sum(a, {axes}); };
  const AxisFunction max_of = [](const Array& a, const Axes& axes) { return max(a, {axes}); };
  const AxisFunction argmax_of = [](const Array& a, const Axes& axes) { return argmax(a, {axes}); };
  const AxisFunction var_of = [](const Array& a, const Axes& axes) { return variance(a, {axes}); };
  const AxisFunction softmax_of = [](const Array& a, const Axes& axes) { return softmax(a, axes); };
  const AxisFunction scan_of = [](const Array& a, const Axes& axes) {
    return axes ? cumulative_sum(a, {(*axes)[0]}) : cumulative_sum(reshape(a, {-1}));
  };

  std::vector<Case> all{
      add("add", x, x),
      add("add", doubles, doubles),
      add("add broadcast row", x, {{columns}}),
      unary("sqrt", ScalarOp::sqrt, std::sqrt, positive),
      unary("exp", ScalarOp::exp, std::exp, x),
      unary("exp", ScalarOp::exp, std::exp, doubles),
      unary("log", ScalarOp::log, std::log, positive),
      unary("sin", ScalarOp::sin, std::sin, x),
      unary("tanh", ScalarOp::tanh, std::tanh, x),
      unary("erf", ScalarOp::erf, std::erf, x),
      transposing_copy(x),
      along("sum", sum_of, reference::sum, positive),
      along("sum", sum_of, reference::sum, positive, 0),
      along("sum", sum_of, reference::sum, positive, 1),
      along("max", max_of, reference::max, x),
      along("max", max_of, reference::max, x, 0),
      along("argmax", argmax_of, reference::argmax, x),
      along("argmax", argmax_of, reference::argmax, x, 1),
      along("var", var_of, reference::variance, x, 1),
      along("softmax", softmax_of, reference::softmax, x, 0),
      along("softmax", softmax_of, reference::softmax, x, 1),
      along("softmax", softmax_of, reference::softmax, short_rows, 1),
      along("cumulative_sum", scan_of, reference::cumulative_sum, positive),
      along("cumulative_sum", scan_of, reference::cumulative_sum, positive, 0),
      along("cumulative_sum", scan_of, reference::cumulative_sum, short_rows, 1),
      gemm(side, side, side),
      gemm(side, side, side, {.transpose_a = true}),
      gemm(side, side, side, {.transpose_b = true}),
      gemm(side, side, side, {.dtype = DType::float64}),
      gemm(side, side, side, {.dtype = DType::float64, .transpose_a = true, .transpose_b = true}),
      gemm(side, side, side, {.dtype = DType::float16}),
      gemm(side / 2, side / 2, side / 2, {.dtype = DType::int32, .transpose_b = true}),
      gemm(side / 2, side / 2, side / 2, {.dtype = DType::int64}),
      linear_relu(side),
      gemm(32, 32, 32, {.batch = side}),
      gemm(1, columns, rows),
      gemm(rows, 1, columns),
      gemm(4, rows, columns, {.transpose_b = true}),
      gemm(16, columns, rows),
      gemm(1, 1, rows * columns),
  };
  append(all, layer_cases(sizes));
  append(all, indexing_cases(sizes));
  append(all, sampling_cases(sizes));
  return all;
}

}  // namespace nk::bench
