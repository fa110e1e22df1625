#include "backends/cuda/plan/blend.h"
#include "backends/cuda/plan/kernel_builder.h"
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

}  // namespace

void add_steps(Plan&, const FusedGemm&, const Views&) {
  fail<std::logic_error>("cuBLASLt runs no program of ours, so no plan for cuda has a fused gemm");
}

void add_steps(Plan& plan, const Gemm& gemm, const Views& operands) {
  using Blend = LibraryProduct::Blend;
  const View& output = operands[0];
  const View& a = operands[1];
  const View& b = operands[2];
  if (b.dtype == DType::int8) return add_quantized_product(plan, gemm, operands);
  const bool has_bias = operands.size() > 3;
  const std::int64_t m = a.shape[a.shape.size() - 2];
  const std::int64_t n = b.shape.back();
  const std::int64_t k = a.shape.back();

  // A reduction suits dot products, sums too long for the library, and integer vectors, which
  // would leave most of a tile idle. The library would need a copy of every sliding window.
  const bool slides = (n == 1 && is_sliding_window(a)) || (m == 1 && is_sliding_window(b));
  const bool is_summed = is_integer(output.dtype)
                             ? m == 1 || n == 1
                             : (m == 1 && n == 1) || k > kLongestLibrarySide || slides;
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
                                          suits_library_output(output, k));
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
  if (is_summed) {
    add_summed_product(plan, product, a, b);
  } else {
    add_library_product(plan, {product, a, b, std::nullopt, gemm.precision, Blend::none});
  }
  add_epilogue(plan, output, product, has_bias ? std::optional(operands[3]) : std::nullopt,
               gemm.activation, gemm.accumulate);
}

}  // namespace nk::cuda
