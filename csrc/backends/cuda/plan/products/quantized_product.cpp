#include "backends/cuda/plan/products/quantized_product.h"

#include <algorithm>

#include "backends/cuda/plan/products/few_rows.h"
#include "backends/gpu/few_rows.h"
#include "core/dtype_visit.h"

namespace nk::cuda {
namespace {

// Up to this many, a tile would be mostly empty.
constexpr std::int64_t kFewQuantizedRows = 16;
// Past this many, converting the weights once for the library beats doing so for each tile.
constexpr std::int64_t kMostTiledRows = 128;
constexpr std::int64_t kTileColumns = 64;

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

void add_quantized_tiles(Plan& plan, const TailedProduct& whole) {
  // Fewer terms do not pay for adding up their partial sums, and more would round too often.
  constexpr std::int64_t kShortestChunk = 128;
  constexpr std::int64_t kLongestChunk = 4096;
  const DType dtype = whole.a.dtype;
  const DType shared = plan.target.capability >= 80 ? dtype : compute_dtype(dtype);
  const std::int64_t depth = is_narrow_float(shared) ? 64 : 32;
  const std::int64_t across = ceil_div(whole.n(), kTileColumns);
  std::int64_t rows = dtype == DType::float64 ? 64 : 128;
  while (rows > 32 && (rows >= 2 * whole.m() || across * ceil_div(whole.m(), rows) * whole.k() <
                                                    plan.target.processors * 2 * kShortestChunk)) {
    rows /= 2;
  }
  const std::int64_t down = ceil_div(whole.m(), rows);
  const std::int64_t to_fill =
      std::min(2 * plan.target.processors / (down * across), whole.k() / kShortestChunk);
  const std::int64_t parts = std::max(to_fill, ceil_div(whole.k(), kLongestChunk));
  const std::int64_t chunk = round_up(ceil_div(whole.k(), parts), depth);
  const std::int64_t splits = ceil_div(whole.k(), chunk);
  whole.add_kernel(plan, splits, [&](const TailedProduct& product) {
    KernelBuilder kernel = product.start_kernel("products/quantized_tiles", chunk);
    kernel.define("rows", rows);
    kernel.define("depth", depth);
    kernel.define("shared", shared);
    kernel.define("format", shared == DType::bfloat16 ? "bf16" : "f16");
    kernel.define_program("dequantize", dequantizing(shared, whole.quantization->zero.dtype));
    kernel.push(down);
    kernel.push(across);
    return kernel.finish({splits * across * down}, {kBlockThreads});
  });
}

// How many columns of b to convert at a time. A panel takes no more memory than the levels do, and
// stays in the device's second-level cache.
std::int64_t panel_width(const View& levels, DType dtype) {
  constexpr std::int64_t kMostPanelBytes = 32 << 20;
  const std::int64_t bytes = std::min(levels.size(), kMostPanelBytes);
  return bytes / (levels.shape[1] * itemsize(dtype)) / kTileColumns * kTileColumns;
}

}  // namespace

void add_quantized_product(Plan& plan, const TailedProduct& product) {
  if (product.m() <= kFewQuantizedRows) return add_few_rows(plan, product);
  add_quantized_tiles(plan, product);
}

void add_quantized_gemm(Plan& plan, const Gemm& gemm, const Views& operands,
                        const gpu::Quantization& quantization) {
  const View& output = operands[0];
  const View& levels = operands[2];
  const std::int64_t k = levels.shape[1];
  const std::int64_t n = levels.shape[2];
  const std::int64_t width = panel_width(levels, output.dtype);
  // Without tensor cores it gains little, and narrow panels lose that.
  const bool gains_little = output.dtype == DType::float32 && gemm.precision == Precision::full;
  if (output.shape[1] <= kMostTiledRows || width < (gains_little ? 8 : 1) * kTileColumns) {
    const auto bias = operands.size() > 3 ? std::optional(operands[3]) : std::nullopt;
    return add_quantized_product(plan,
                                 {operands[1], levels, quantization, Tail::of(gemm, output, bias)});
  }

  const Program program = dequantizing(output.dtype, quantization.zero.dtype);
  const Dims order = gpu::lies_along_depth(levels) ? Dims{0, 2, 1} : Dims{0, 1, 2};
  for (std::int64_t first = 0; first < n; first += width) {
    const std::int64_t count = std::min(width, n - first);
    const auto part = [&](const View& view) { return narrowed(view, 2, first, count); };
    const View panel = plan.add_scratch(output.dtype, {1, k, count}, order);
    plan.add(Map{program}, {panel},
             {part(levels), part(quantization.scale), part(quantization.zero)});
    Views inputs{operands[1], panel};
    if (operands.size() > 3) inputs.push_back(part(operands[3]));
    plan.add(gemm, {part(output)}, inputs);
    plan.release_scratch(panel);
  }
}

}  // namespace nk::cuda
