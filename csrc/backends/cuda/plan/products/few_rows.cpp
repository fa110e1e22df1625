#include "backends/cuda/plan/products/few_rows.h"

#include "backends/gpu/few_rows.h"

namespace nk::cuda {

bool few_rows_beat_library(const View& a, const View& b) {
  // In 16 and 64 bits its tensor cores take further rows for nothing, and it is as fast for one row
  // times a row-major matrix.
  const std::int64_t m = a.shape[1];
  return a.shape.size() == 3 && a.shape[0] == 1 && m <= (a.dtype == DType::float32 ? 4 : 1) &&
         (m > 1 || gpu::lies_along_depth(b)) && gpu::FewRows::suits(b);
}

void add_few_rows(Plan& plan, const TailedProduct& whole) {
  const gpu::FewRows shares{whole.m(), whole.b, 1024 * plan.target.processors};
  whole.add_kernel(plan, shares.splits, [&](const TailedProduct& product) {
    KernelBuilder kernel = product.start_kernel("products/few_rows", shares.chunk);
    kernel.define("threads", shares.kThreads);
    kernel.define("rows", shares.rows);
    kernel.define("unrolled", shares.unrolled);
    // Later blocks start after the kernel ahead has ended.
    kernel.define("prefetches", shares.blocks() <= 4 * plan.target.processors);
    kernel.push(shares.down);
    kernel.push(shares.across);
    const std::int64_t teams = shares.kThreads / shares.team;
    return kernel.finish({shares.blocks()}, gpu::lies_along_depth(product.b)
                                                ? Extent2{shares.team, teams}
                                                : Extent2{teams, shares.team});
  });
}

}  // namespace nk::cuda
