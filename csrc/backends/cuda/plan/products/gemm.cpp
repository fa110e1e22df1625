#include "backends/cuda/plan/blend.h"
#include "backends/cuda/plan/kernel_builder.h"
#include "backends/cuda/plan/products/few_rows.h"
#include "backends/cuda/plan/products/library_product.h"
#include "backends/cuda/plan/products/quantized_product.h"
#include "backends/cuda/plan/products/split_product.h"
#include "backends/gpu/tiled_map.h"

namespace nk::cuda {
namespace {

KernelCall integer_gemm(const Gemm& gemm, const Views& operands) {
  constexpr std::int64_t kTile = 64;
  const Dims& shape = operands[0].shape;
  const std::size_t rows = shape.size() - 2;
  const std::size_t columns = rows + 1;

  const Dims tiles = gpu::tile_counts(shape, rows, kTile, kTile);
  std::vector<Dims> strides;
  for (const View& operand : operands) strides.push_back(operand.strides);
  // From tile to tile, neither a nor b moves along the summed axis.
  strides[1][columns] = 0;
  strides[2][rows] = 0;
  for (const std::size_t axis : {rows, columns}) {
    strides.emplace_back(shape.size(), 0)[axis] = 1;
    for (Dims& per_tile : strides) per_tile[axis] *= kTile;
  }

  KernelBuilder kernel("products/integer_gemm", operands);
  kernel.define("element", operands[0].dtype);
  kernel.define("rank", shape.size());
  kernel.define("tile", kTile);
  kernel.define("accumulate", gemm.accumulate);
  kernel.use_scalars(gemm.accumulate ? 2 : 1);
  kernel.push(shape[rows]);
  kernel.push(shape[columns]);
  kernel.push(operands[1].shape[columns]);
  kernel.push_strides(rows);
  kernel.push_strides(columns);
  kernel.push_axes(tiles, strides);
  return kernel.finish({element_count(tiles)}, {kBlockThreads});
}

// product = a @ b, as the sum over the last axis of arrays (batch..., m, n, k).
void add_summed_product(Plan& plan, const View& product, View a, View b) {
  const std::size_t rows = product.shape.size() - 2;
  Dims shape = product.shape;
  shape.push_back(a.shape.back());
  a.shape = b.shape = shape;
  a.strides.insert_at(rows + 1, 0);
  b.strides.push_back(std::exchange(b.strides[rows], 0));

  Reduce sum{Reduction::sum, {}, cast_program(product.dtype, product.dtype)};
  const ValueId x = sum.element.cast(sum.element.input(0, a.dtype), product.dtype);
  const ValueId y = sum.element.cast(sum.element.input(1, b.dtype), product.dtype);
  sum.element.outputs.push_back(sum.element.apply(ScalarOp::multiply, x, y));
  // The first input decides the kernel's form, so it should be the matrix and not the vector.
  plan.add(sum, {product}, shape[rows] == 1 ? Views{b, a} : Views{a, b});
}

// Each row starts one element after the last, as in a convolution.
bool is_sliding_window(const View& x) {
  const std::size_t rows = x.shape.size() - 2;
  return x.shape[rows] > 1 && x.shape.back() > 1 && x.strides[rows] == 1 && x.strides.back() == 1;
}

// A reduction suits dot products, sums too long for the library, and integer vectors, which would
// leave most of a tile idle. The library would need a copy of every sliding window.
bool is_summed_product(const View& a, const View& b) {
  const std::int64_t m = a.shape[a.shape.size() - 2];
  const std::int64_t n = b.shape.back();
  if (is_integer(a.dtype)) return m == 1 || n == 1;
  const bool slides = (n == 1 && is_sliding_window(a)) || (m == 1 && is_sliding_window(b));
  return (m == 1 && n == 1) || a.shape.back() > kLongestLibrarySide || slides;
}

// sums = a @ b, in the compute dtype.
void add_bare_product(Plan& plan, const View& sums, const View& a, const View& b,
                      Precision precision) {
  if (is_summed_product(a, b)) return add_summed_product(plan, sums, a, b);
  add_library_product(plan, {sums, a, b, std::nullopt, precision, LibraryProduct::Blend::none});
}

}  // namespace

void add_steps(Plan& plan, const FusedGemm& fused, const Views& given) {
  Views operands = given;
  const auto quantization = gpu::Quantization::take_from(operands, fused.tail.outputs.size() + 1);
  const auto a = operands.begin() + std::ssize(fused.tail.outputs);
  const TailedProduct product{
      a[0], a[1], quantization, {fused.tail, {operands.begin(), a}, {a + 2, operands.end()}}};
  if (quantization) return add_quantized_product(plan, product);
  if (few_rows_beat_library(product.a, product.b)) return add_few_rows(plan, product);
  const View sums = add_library_scratch(plan, compute_dtype(a->dtype), operands[0]);
  add_bare_product(plan, sums, product.a, product.b, Precision::full);
  product.tail.add_map(plan, sums);
}

void add_steps(Plan& plan, const Gemm& gemm, const Views& given) {
  using Blend = LibraryProduct::Blend;
  Views operands = given;
  const auto quantization = gpu::Quantization::take_from(operands, 2);
  const View& output = operands[0];
  const View& a = operands[1];
  const View& b = operands[2];
  const bool has_bias = operands.size() > 3;
  const std::optional<View> bias = has_bias ? std::optional(operands[3]) : std::nullopt;
  if (quantization) return add_quantized_gemm(plan, gemm, operands, *quantization);
  const bool is_summed = is_summed_product(a, b);
  if (!is_summed && is_float(output.dtype) && few_rows_beat_library(a, b))
    return add_few_rows(plan, {a, b, std::nullopt, Tail::of(gemm, output, bias)});
  if (!is_summed && is_integer(output.dtype)) {
    plan.steps.push_back({integer_gemm(gemm, operands)});
    return;
  }
  if (!is_summed && gemm.precision == Precision::split && splitting_pays(plan.target, operands)) {
    add_split_product(plan, gemm, operands);
    return;
  }

  // The library's relu turns NaN into 0, and it has no sigmoid.
  const bool suits_output = is_summed || (plan.target.library_dtype(output.dtype) == output.dtype &&
                                          suits_library_output(output, a.shape.back()));
  if (!is_summed && suits_output && gemm.activation == Activation::none &&
      (!has_bias || (plan.target.has_bias_epilogue && suits_bias_epilogue(output, operands[3])))) {
    add_library_product(plan,
                        {output, a, b, has_bias ? std::optional(operands[3].slot) : std::nullopt,
                         gemm.precision, gemm.accumulate ? Blend::alpha_and_beta : Blend::alpha});
    return;
  }

  // The product stays in the compute dtype until the map that finishes it.
  const DType real = compute_dtype(output.dtype);
  const bool is_in_place = suits_output && !gemm.accumulate && real == output.dtype;
  const View product = is_in_place ? output : add_library_scratch(plan, real, output);
  add_bare_product(plan, product, a, b, gemm.precision);
  add_epilogue(plan, output, product, bias, gemm.activation, gemm.accumulate);
}

}  // namespace nk::cuda
