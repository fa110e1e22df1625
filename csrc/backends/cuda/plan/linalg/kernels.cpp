#include "backends/cuda/plan/linalg/kernels.h"

#include "backends/cuda/plan/kernel_builder.h"
#include "backends/gpu/small_matrices.h"

namespace nk::cuda::linalg {
namespace {

constexpr std::int64_t kElementsPerThread = 4;

// Of numbers of the first operand's dtype.
KernelBuilder kernel_on(std::string_view name, const Views& operands) {
  KernelBuilder kernel(text("linalg/", name), operands);
  kernel.define("number", operands[0].dtype);
  kernel.define("real", real_dtype(operands[0].dtype));
  return kernel;
}

void add_threads(Plan& plan, KernelBuilder& kernel, std::int64_t count) {
  plan.steps.push_back({kernel.finish({ceil_div(count, kBlockThreads)}, {kBlockThreads})});
}

// How many threads share a column.
std::int64_t group_for(std::int64_t rows) {
  return std::min(kWarpThreads, power_of_two_above(ceil_div<std::int64_t>(rows, 4)));
}

// A block for each matrix, with up to so many groups of threads.
void add_blocks(Plan& plan, KernelBuilder& kernel, const Dims& shape, std::int64_t groups) {
  const std::int64_t group = group_for(shape[1]);
  const std::int64_t threads =
      std::clamp<std::int64_t>(power_of_two_above(groups) * group, kWarpThreads, 1024);
  kernel.define("block", threads);
  kernel.define("group", group);
  for (const std::int64_t extent : shape) kernel.push(extent);
  plan.steps.push_back({kernel.finish({shape[0]}, {threads})});
}

}  // namespace

void add_small(Plan& plan, const Factorization& how, const Views& operands) {
  constexpr std::int64_t kSharedBytes = 40 << 10;
  const bool has_logarithm = how.method == Factorization::Method::slogdet;
  const View& result = operands[0];
  const View& a = operands[has_logarithm ? 2 : 1];
  const std::size_t rank = a.shape.size() - 2;
  const gpu::SmallMatrixLayout layout = gpu::choose_small_matrix_layout(result, a, kSharedBytes);

  KernelBuilder kernel =
      kernel_on("small", {result, a, has_logarithm ? operands[1] : operands.back()});
  kernel.define("method", how.name());
  kernel.define("order", layout.order);
  kernel.define("teams", layout.teams);
  kernel.define("rank", rank);
  kernel.define("faults", how.may_fault());
  kernel.push(layout.matrices);
  kernel.push(result.shape.back());
  kernel.push_strides(rank);
  kernel.push_strides(rank + 1);
  kernel.push_axes({layout.teams_per_matrix}, {{0}});
  kernel.push_axes(0, rank);
  plan.steps.push_back({kernel.finish({layout.blocks()}, {layout.teams * layout.order})});
}

void add_touch_up(Plan& plan, std::string_view job, std::string_view part, const Views& operands) {
  const View& x = operands[0];
  KernelBuilder kernel = kernel_on("touch_up", operands);
  kernel.define("job", job);
  kernel.define("part", part);
  kernel.define("unroll", kElementsPerThread);
  kernel.push(x.size());
  kernel.push_axes({x.shape[0], x.shape[2], x.shape[1]}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  add_threads(plan, kernel, ceil_div(x.size(), kElementsPerThread));
}

View add_addresses(Plan& plan, const View& matrices) {
  View addresses = plan.add_scratch(DType::uint64, {matrices.shape[0]});
  KernelBuilder kernel("linalg/addresses", {addresses, matrices});
  kernel.define("number", matrices.dtype);
  kernel.push(matrices.shape[0]);
  kernel.push(matrices.strides[0]);
  add_threads(plan, kernel, matrices.shape[0]);
  return addresses;
}

void add_report(Plan& plan, const View& status, Fault::Kind kind) {
  if (kind == Fault::Kind::none) return;
  KernelBuilder kernel("linalg/report", {status});
  kernel.push(status.shape[0]);
  kernel.push(static_cast<std::int64_t>(kind));
  add_threads(plan, kernel, status.shape[0]);
}

void add_determinant(Plan& plan, const Views& operands) {
  const Dims& shape = operands[0].shape;
  KernelBuilder kernel = kernel_on("determinant", operands);
  kernel.define("pivot", operands[1].dtype);
  kernel.define("logarithm", operands.size() == 5);
  kernel.push(shape[0]);
  kernel.push(shape[1]);
  add_threads(plan, kernel, shape[0] * kWarpThreads);
}

void add_reflect(Plan& plan, const View& q, const View& packed, const View& factors,
                 bool fixes_signs) {
  const std::int64_t group = group_for(q.shape[1]);
  KernelBuilder kernel = kernel_on("reflect", {q, packed, factors});
  kernel.define("group", group);
  kernel.define("fixes_signs", fixes_signs);
  for (const std::int64_t extent : q.shape) kernel.push(extent);
  kernel.push(packed.shape[2]);
  add_threads(plan, kernel, q.shape[0] * q.shape[2] * group);
}

void add_spread_nan(Plan& plan, const View& a, const View& last_pivots, const View& status) {
  const Dims order = memory_order(a.shape, a.strides);
  KernelBuilder kernel = kernel_on(
      "spread_nan",
      {gpu::permuted(a, order), gpu::permuted(last_pivots, order), gpu::permuted(status, order)});
  kernel.define("unroll", kElementsPerThread);
  kernel.define("rank", order.size());
  kernel.push(a.size());
  kernel.push_axes(0, order.size());
  add_threads(plan, kernel, ceil_div(a.size(), kElementsPerThread));
}

void add_householder(Plan& plan, const View& matrices, const View& factors) {
  KernelBuilder kernel = kernel_on("householder", {matrices, factors});
  add_blocks(plan, kernel, matrices.shape, matrices.shape[2]);
}

void add_orthonormalize(Plan& plan, const View& vectors) {
  KernelBuilder kernel = kernel_on("orthonormalize", {vectors});
  add_blocks(plan, kernel, vectors.shape, vectors.shape[2]);
}

void add_jacobi(Plan& plan, const Views& operands) {
  const Dims& shape = operands[0].shape;
  KernelBuilder kernel = kernel_on("jacobi", operands);
  kernel.define("most_columns", kMostJacobiColumns);
  kernel.define("has_vectors", operands.size() > 2);
  add_blocks(plan, kernel, shape, ceil_div<std::int64_t>(shape[2], 2));
}

}  // namespace nk::cuda::linalg
