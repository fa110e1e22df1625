#include "backends/gpu/search.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {

void add_steps(Plan& plan, const Search& search, const Views& operands) {
  constexpr std::int64_t kSearchesPerThread = 4;
  const View& output = operands[0];
  const View& values = operands[1];
  const View& table = operands[2];

  Shader shader(plan);
  Axes axes(shader, "all", output.shape, 0, output.shape.size());
  axes.write("output", output, 1);
  axes.read("values", values, 1);
  Axes(shader, "entries", table.shape, 0, 1).read("table", table, 1);
  shader.parameter("levels", gpu::search_tree_levels(table.shape[0]));
  shader.include("indexing/search.wgsl", {{"Bits", bits_type(values.dtype)},
                                          {"wide", digits(itemsize(values.dtype) == 8)},
                                          {"is_float", digits(is_float(values.dtype))},
                                          {"is_signed", digits(is_signed(values.dtype))},
                                          {"unroll", digits(kSearchesPerThread)},
                                          {"tree_levels", digits(gpu::kSearchTreeLevels)},
                                          {"right", digits(search.right)}});
  shader.dispatch(ceil_div(element_count(output.shape), kWorkgroupSize * kSearchesPerThread));
}

}  // namespace nk::wgpu
