#include "backends/cpu/gemm/batches.h"

#include <algorithm>

#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {

bool suits_one_group(const GemmLayout& layout, const Plan& plan, const TileShape& tile) {
  constexpr std::int64_t kLongestSide = 64;
  const auto [batch, m, n, k] = layout.shape;
  const bool has_one_panel = layout.method == Method::tiles
                                 ? n <= tile.columns && n % tile.lanes == 0
                                 : layout.method == Method::dots || layout.method == Method::thin;
  return has_one_panel && layout.left_in_place && layout.right_in_place && m <= kLongestSide &&
         plan.segments == 1 && k <= plan.block_depth && batch >= plan.threads;
}

template <class T>
void multiply_batch(const GemmLayout& layout, const Plan& plan, const Microkernels<T>& kernels,
                    const T* left, const T* right, T* output) {
  const ProductShape& shape = layout.shape;
  const auto kernel = layout.method == Method::dots   ? kernels.multiply_dots
                      : layout.method == Method::thin ? kernels.multiply_thin
                                                      : kernels.multiply_tiles;
  const std::int64_t per_job = std::min(plan.tasks_per_job, shape.batch);
  parallel_for(ceil_div(shape.batch, per_job), plan.threads, [&](std::int64_t job, int) {
    Group<T> group{shape.m,
                   shape.n,
                   shape.k,
                   {nullptr, layout.left.row},
                   {nullptr, layout.right.row},
                   layout.right.column,
                   {},
                   {nullptr, layout.output.row}};
    const std::int64_t end = std::min((job + 1) * per_job, shape.batch);
    for (std::int64_t item = job * per_job; item < end; ++item) {
      group.left.data = left + layout.batch_offset(layout.left, item);
      group.right.data = right + layout.batch_offset(layout.right, item);
      group.sums.data = output + layout.batch_offset(layout.output, item);
      kernel(group);
    }
  });
}

template void multiply_batch(const GemmLayout&, const Plan&, const Microkernels<float>&,
                             const float*, const float*, float*);
template void multiply_batch(const GemmLayout&, const Plan&, const Microkernels<double>&,
                             const double*, const double*, double*);

}  // namespace nk::cpu
