#include "backends/gpu/search.h"
#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {

void add_steps(Plan& plan, const Search& search, const Views& operands) {
  constexpr std::int64_t kSearchesPerThread = 8;
  const View& output = operands[0];
  const View& values = operands[1];
  const View& table = operands[2];
  const std::int64_t count = element_count(output.shape);

  KernelBuilder kernel("indexing/search", operands);
  kernel.define("value", values.dtype);
  kernel.define("rank", output.shape.size());
  kernel.define("unroll", kSearchesPerThread);
  kernel.define("tree_levels", gpu::kSearchTreeLevels);
  kernel.define("right", search.right);
  kernel.push(count);
  kernel.push(table.shape[0]);
  kernel.push(table.strides[0]);
  kernel.push(gpu::search_tree_levels(table.shape[0]));
  kernel.push_axes(output.shape, {output.strides, values.strides});
  plan.steps.push_back(
      {kernel.finish({ceil_div(count, kBlockThreads * kSearchesPerThread)}, {kBlockThreads})});
}

}  // namespace nk::cuda
