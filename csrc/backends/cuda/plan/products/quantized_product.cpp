#include "backends/cuda/plan/products/quantized_product.h"

#include <algorithm>

#include "backends/cuda/plan/blend.h"
#include "backends/cuda/plan/kernel_builder.h"
#include "backends/gpu/quantized.h"
#include "core/dtype_visit.h"

namespace nk::cuda {
namespace {

// Past this many, the arithmetic outweighs converting the weights for the library.
constexpr std::int64_t kMostQuantizedRows = 16;

bool has_packed_quads(const View& view, std::size_t axis) {
  return view.shape[axis] % 4 == 0 && access_along(view, axis, 4) == Access::packed;
}

void add_few_rows(Plan& plan, const Gemm& gemm, const Views& operands,
                  const gpu::QuantizedMatrix& b) {
  const View& output = operands[0];
  const View& a = operands[1];
  const std::optional<View> bias = operands.size() > 3 ? std::optional(operands[3]) : std::nullopt;
  const DType real = compute_dtype(a.dtype);
  const std::int64_t m = output.shape[1];
  const std::int64_t n = output.shape[2];
  const gpu::FewQuantizedRows shares(m, b, 1024 * plan.target.processors);
  const bool finishes =
      shares.splits == 1 && gemm.activation == Activation::none && !gemm.accumulate;
  View sums = finishes ? output : plan.add_scratch(real, {shares.splits, m, n});

  Views views{sums, a, b.levels, b.scale, b.zero};
  if (finishes && bias) views.push_back(*bias);
  KernelBuilder kernel("products/quantized_rows", views);
  kernel.define("element", a.dtype);
  kernel.define("real", real);
  kernel.define("zero", b.zero.dtype);
  kernel.define("output", sums.dtype);
  kernel.define("threads", shares.kThreads);
  kernel.define("rows", shares.rows);
  kernel.define("along_depth", b.along_depth());
  kernel.define("per_depth", b.per_depth());
  kernel.define("packed_a", has_packed_quads(a, 2));
  kernel.define("packed_levels", has_packed_quads(b.levels, b.along_depth() ? 1 : 2));
  kernel.use_scalars(finishes ? 1 : 0);
  for (const std::int64_t value : {m, n, a.shape[2], shares.down, shares.across, shares.chunk}) {
    kernel.push(value);
  }
  kernel.push_strides(1);
  kernel.push_strides(2);
  const std::int64_t teams = shares.kThreads / shares.team;
  plan.steps.push_back(
      {kernel.finish({shares.blocks()},
                     b.along_depth() ? Extent2{shares.team, teams} : Extent2{teams, shares.team})});
  if (finishes) return;

  if (shares.splits > 1) {
    const View partials = reshaped(sums, {1, m, n, shares.splits},
                                   {0, sums.strides[1], sums.strides[2], sums.strides[0]});
    sums = plan.add_scratch(real, output.shape);
    plan.add(Reduce{Reduction::sum, cast_program(real, real), cast_program(real, real)}, {sums},
             {partials});
  }
  add_epilogue(plan, output, sums, bias, gemm.activation, gemm.accumulate);
}

// From the levels, the scale and the zero point to what `dequantize` gives.
Program dequantizing(DType dtype, DType zero_dtype) {
  const DType real = compute_dtype(dtype);
  Program p;
  const ValueId level = p.cast(p.input(0, DType::int8), real);
  const ValueId scale = p.input(1, real);
  const ValueId steps = p.apply(ScalarOp::subtract, level, p.cast(p.input(2, zero_dtype), real));
  ValueId value = p.apply(ScalarOp::multiply, steps, scale);
  if (dtype != real) {
    // Rounding to a level can take a finite weight past the largest number of a narrow dtype.
    const auto number = [&](double x) { return p.constant(float_bits(real, x), real); };
    const ValueId largest = number(largest_float(dtype));
    const ValueId fewest =
        p.apply(ScalarOp::subtract, p.apply(ScalarOp::abs, steps), number(0.501));
    const ValueId least = p.apply(ScalarOp::abs, p.apply(ScalarOp::multiply, fewest, scale));
    const ValueId clamped = p.apply(ScalarOp::maximum, p.apply(ScalarOp::minimum, value, largest),
                                    number(-largest_float(dtype)));
    value = p.select(p.apply(ScalarOp::less_equal, least, largest), clamped, value);
  }
  p.outputs.push_back(p.cast(value, dtype));
  return p;
}

// The library's kernels, with their tensor cores, take one converted panel of columns at a time.
void add_panels(Plan& plan, const Gemm& gemm, const Views& operands,
                const gpu::QuantizedMatrix& b) {
  // Wide enough to fill the device, and small enough to stay in its second-level cache.
  constexpr std::int64_t kLeastPanelBytes = 2 << 20;
  constexpr std::int64_t kMostPanelBytes = 32 << 20;
  constexpr std::int64_t kAlignedColumns = 64;
  const DType dtype = operands[0].dtype;
  const std::int64_t k = b.levels.shape[1];
  const std::int64_t n = b.levels.shape[2];
  const std::int64_t bytes = std::clamp(k * n, kLeastPanelBytes, kMostPanelBytes);
  std::int64_t width = ceil_div(n, ceil_div(k * n * itemsize(dtype), bytes));
  if (width > kAlignedColumns) width = round_up(width, kAlignedColumns);

  const Program program = dequantizing(dtype, b.zero.dtype);
  for (std::int64_t first = 0; first < n; first += width) {
    const std::int64_t count = std::min(width, n - first);
    const auto part = [&](const View& view) { return narrowed(view, 2, first, count); };
    const View panel =
        plan.add_scratch(dtype, {1, k, count}, b.along_depth() ? Dims{0, 2, 1} : Dims{0, 1, 2});
    plan.add(Map{program}, {panel}, {part(b.levels), part(b.scale), part(b.zero)});
    Views inputs{operands[1], panel};
    for (std::size_t i = 3; i < operands.size(); ++i) inputs.push_back(part(operands[i]));
    plan.add(gemm, {part(operands[0])}, inputs);
    plan.release_scratch(panel);
  }
}

}  // namespace

void add_quantized_product(Plan& plan, const Gemm& gemm, Views operands) {
  const auto b = gpu::QuantizedMatrix::take_from(operands);
  if (operands[0].shape[1] <= kMostQuantizedRows) return add_few_rows(plan, gemm, operands, b);
  add_panels(plan, gemm, operands, b);
}

}  // namespace nk::cuda
