#include "backends/wgpu/plan/products/gemm.h"

#include <cstdlib>
#include <utility>

#include "backends/gpu/few_rows.h"
#include "backends/gpu/quantized.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/products/gemm_tile.h"
#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {
namespace {

// Up to these, a tile would be mostly empty, or take longer to start than the sums take.
constexpr std::int64_t kFewOutputs = 32;
constexpr std::int64_t kFewGemmMultiplies = 1 << 16;
// Up to so many rows, a product is bound by reading b, of floats or of int8.
constexpr std::int64_t kFewFloatRows = 4;
constexpr std::int64_t kFewQuantizedRows = 8;

// Axis 0 or 1 of the matrices in a view.
std::size_t matrix_axis(const View& view, std::size_t axis) { return view.shape.size() - 2 + axis; }
std::int64_t extent(const View& view, std::size_t axis) {
  return view.shape[matrix_axis(view, axis)];
}
std::int64_t stride(const View& view, std::size_t axis) {
  return view.strides[matrix_axis(view, axis)];
}

// The matrix axis along which elements lie closest without being the same.
std::size_t fast_axis(const View& view) {
  if (stride(view, 0) == 0) return 1;
  return stride(view, 1) != 0 && std::abs(stride(view, 1)) <= std::abs(stride(view, 0)) ? 1 : 0;
}

// Declares the functions of kernels_wgsl/products/gemm_matrix.wgsl, and quads along `axis`. Returns
// the lanes that one access can cover. Unless `is_bounded`, no quad may reach past an edge.
std::int64_t declare_matrix(Shader& shader, Axes& batch, const std::string& name, const View& view,
                            std::size_t axis, bool is_bounded = true) {
  bool packed = view.aligned && stride(view, axis) == 1 && extent(view, axis) % 4 == 0;
  for (std::size_t other = 0; other < view.shape.size(); ++other) {
    const bool is_walked = other == matrix_axis(view, axis);
    packed = packed && (is_walked || view.shape[other] == 1 || view.strides[other] % 4 == 0);
  }
  batch.locate(name, view);
  shader.parameter(name + "_stride0", stride(view, 0));
  shader.parameter(name + "_stride1", stride(view, 1));
  shader.include("products/gemm_matrix.wgsl", {{"name", name}, {"bounded", digits(is_bounded)}});
  return declare_quads(shader, name, view.dtype, axis, packed);
}

// The scale and the zero point as (n, k), with quads along `axis`.
void declare_parameters(Shader& shader, Axes& batch, const gpu::Quantization& b, std::size_t axis,
                        bool is_bounded = true) {
  for (const auto& [name, view] :
       {std::pair("scale", transposed(b.scale)), std::pair("zero_point", transposed(b.zero))}) {
    shader.read(name, view, declare_matrix(shader, batch, name, view, axis, is_bounded));
  }
}

// `a` is (m, k) and `b` is (n, k). If `b` is int8, `quantized` has its other parts.
void add_tiles(Plan& plan, const Destination& destination, const ProductShape& shape, const View& a,
               const View& b, const gpu::Quantization* quantized = nullptr,
               const Tiling* given = nullptr) {
  const Context& context = plan.runtime.context;
  const Tiling tiling =
      given != nullptr ? *given
                       : choose_tiling(plan.runtime, compute_dtype(a.dtype), shape, Fetch::strided);
  const Tile& tile = tiling.tile;
  const std::int64_t chunk = tiling.chunk;
  const std::int64_t splits = ceil_div(shape.k, chunk);
  split_sums(plan, destination, splits, [&](const Destination& sums) {
    Shader shader(plan);
    Axes batch(shader, "batch", a.shape, 0, a.shape.size() - 2);
    if (sums.tail) {
      sums.tail->declare_for_tiles(shader, 4 * tile.row_quads * tile.column_quads);
    } else {
      shader.write("output", sums.output, declare_matrix(shader, batch, "output", sums.output, 1));
    }
    shader.read("a", a, declare_matrix(shader, batch, "a", a, fast_axis(a)));
    shader.read("b", b, declare_matrix(shader, batch, "b", b, fast_axis(b)));
    if (quantized != nullptr) declare_parameters(shader, batch, *quantized, fast_axis(b));
    if (sums.bias) {
      shader.read("bias", *sums.bias, declare_matrix(shader, batch, "bias", *sums.bias, 1));
    }
    shader.parameter("m", shape.m);
    shader.parameter("n", shape.n);
    shader.parameter("k", shape.k);
    shader.parameter("chunk", chunk);
    declare_tile(shader, context, tile, a.dtype, chunk, fast_axis(a) == 1, fast_axis(b) == 1);
    sums.declare_finish(shader);
    shader.include("products/gemm_ends.wgsl");
    shader.include("products/gemm.wgsl", {{"quantized", digits(quantized != nullptr)},
                                          {"stores", digits(!sums.tail.has_value())},
                                          {"biased", digits(sums.bias.has_value())},
                                          {"accumulate", digits(sums.accumulates())}});
    shader.dispatch(tile.count(shape) * splits);
  });
}

gpu::FewRows share_few_rows(const Plan& plan, const View& a, const View& b) {
  const Context& context = plan.runtime.context;
  const std::int64_t row_bytes = 4 * kWorkgroupSize * itemsize(compute_dtype(a.dtype));
  return {extent(a, 0), transposed(b), 2 * busy_workgroups(context) * kWorkgroupSize,
          context.limits().maxComputeWorkgroupStorageSize / row_bytes};
}

// As add_tiles, for one pair of matrices.
void add_few_rows(Plan& plan, const Destination& destination, const View& a, const View& b,
                  const gpu::Quantization* quantized = nullptr) {
  const ProductShape shape{1, extent(a, 0), extent(b, 0), extent(a, 1)};
  const gpu::FewRows shares = share_few_rows(plan, a, b);
  const bool along_depth = gpu::lies_along_depth(transposed(b));
  const bool per_depth = quantized != nullptr && quantized->per_depth();
  // Then a load needs no branch, and those of several steps can be under way at once.
  const bool has_whole_quads = shape.k % 4 == 0 && (along_depth || shape.n % 4 == 0);
  split_sums(plan, destination, shares.splits, [&](const Destination& sums) {
    Shader shader(plan);
    Axes batch(shader, "batch", a.shape, 0, 1);
    if (sums.tail) {
      sums.tail->declare(shader, 1);
    } else {
      declare_matrix(shader, batch, "output", sums.output, 1);
      shader.write("output", sums.output);
    }
    shader.read("a", a, declare_matrix(shader, batch, "a", a, 1, !has_whole_quads));
    shader.read("b", b,
                declare_matrix(shader, batch, "b", b, along_depth ? 1 : 0, !has_whole_quads));
    if (quantized != nullptr)
      declare_parameters(shader, batch, *quantized, per_depth ? 1 : 0,
                         !has_whole_quads || !per_depth);
    if (sums.bias) {
      shader.read("bias", *sums.bias, declare_matrix(shader, batch, "bias", *sums.bias, 1));
    }
    shader.parameter("m", shape.m);
    shader.parameter("n", shape.n);
    shader.parameter("k", shape.k);
    shader.parameter("chunk", shares.chunk);
    shader.parameter("down", shares.down);
    shader.parameter("across", shares.across);
    Team{shares.team, !along_depth}.declare(shader, shader.features().subgroups);
    sums.declare_finish(shader);
    shader.include("products/gemm_ends.wgsl");
    shader.include("products/few_rows.wgsl",
                   {{"T", wgsl_type(a.dtype)},
                    {"rows", digits(shares.rows)},
                    {"along_depth", digits(along_depth)},
                    {"subgroups", digits(shader.features().subgroups)},
                    {"whole", digits(has_whole_quads)},
                    {"unrolled", digits(has_whole_quads ? shares.unrolled : 1)},
                    {"quantized", digits(quantized != nullptr)},
                    {"per_depth", digits(per_depth)},
                    {"per_lane", digits(per_depth == along_depth)},
                    {"tail", digits(sums.tail.has_value())},
                    {"biased", digits(sums.bias.has_value())},
                    {"accumulate", digits(sums.accumulates())}});
    shader.dispatch(shares.blocks());
  });
}

// As add_product, for a `b` that may be int8.
void add_weighted_product(Plan& plan, const Destination& destination, const View& a, const View& b,
                          const std::optional<gpu::Quantization>& quantization) {
  if (!quantization) return add_product(plan, destination, a, b);
  const ProductShape shape{1, extent(a, 0), extent(b, 1), extent(a, 1)};
  if (shape.m <= kFewQuantizedRows)
    return add_few_rows(plan, destination, a, transposed(b), &*quantization);
  add_tiles(plan, destination, shape, a, transposed(b), &*quantization);
}

// A (rows, k) operand, repeated along the columns of `output`.
Factor as_factor(View view, const View& output) {
  const std::int64_t step = std::exchange(view.strides.back(), 0);
  view.shape = output.shape;
  return {view, step};
}

}  // namespace

void add_tiled_product(Plan& plan, const Tiling& tiling, const Views& operands) {
  const View& a = operands[1];
  const View b = transposed(operands[2]);
  add_tiles(plan, {operands[0]}, {1, extent(a, 0), extent(b, 0), extent(a, 1)}, a, b, nullptr,
            &tiling);
}

void add_product(Plan& plan, Destination destination, View a, View b) {
  View& output = destination.output;
  b = transposed(b);
  // Both kernels store along rows, so a column-major result is computed as its transpose.
  if (fast_axis(output) == 0) {
    std::swap(a, b);
    output = transposed(output);
    if (destination.bias) destination.bias = transposed(*destination.bias);
    if (destination.tail) destination.tail->transpose();
  }

  const std::int64_t m = extent(a, 0);
  const std::int64_t n = extent(b, 0);
  const std::int64_t k = extent(a, 1);
  const std::int64_t outputs = element_count(output.shape);
  if (k > kMaxElements) {
    fail<UnsupportedError>("a sum of ", k, " products is past the ", kMaxElements,
                           " that wgpu can index");
  }
  if (is_float(a.dtype) && a.shape.size() == 3 && outputs == m * n && m <= kFewFloatRows &&
      gpu::FewRows::suits(transposed(b)))
    return add_few_rows(plan, destination, a, b);
  if (m > 1 && n > 1 && m * n > kFewOutputs && outputs > kFewGemmMultiplies / k) {
    return add_tiles(plan, destination, {outputs / (m * n), m, n, k}, a, b);
  }
  Factor columns = as_factor(b, transposed(output));
  columns.view = transposed(columns.view);
  add_sums(plan, destination, k, as_factor(a, output), columns);
}

void add_steps(Plan& plan, const FusedGemm& fused, const Views& given) {
  Views operands = given;
  const auto quantization = gpu::Quantization::take_from(operands, fused.tail.outputs.size() + 1);
  const auto a = operands.begin() + std::ssize(fused.tail.outputs);
  Destination destination{operands[0]};
  destination.output.dtype = a->dtype;
  destination.tail = {
      fused.tail, compute_dtype(a->dtype), {operands.begin(), a}, {a + 2, operands.end()}};
  add_weighted_product(plan, destination, a[0], a[1], quantization);
}

void add_steps(Plan& plan, const Gemm& gemm, const Views& given) {
  Views operands = given;
  const auto quantization = gpu::Quantization::take_from(operands, 2);
  Destination destination{operands[0], std::nullopt, gemm};
  if (operands.size() > 3) destination.bias = operands[3];
  add_weighted_product(plan, destination, operands[1], operands[2], quantization);
}

}  // namespace nk::wgpu
