#include "backends/gpu/compact.h"

#include <utility>

namespace nk::gpu {

void add_compact(Plan& plan, const View& mask, std::int64_t tile,
                 const AddCompactSweep& add_sweep) {
  const std::int64_t count = element_count(mask.shape);
  if (count <= tile) return add_sweep(nullptr, true);

  // Sums of int32 wrap, so kernels can read them as unsigned.
  const DType dtype = std::in_range<std::uint32_t>(count) ? DType::int32 : DType::int64;
  const View counts = plan.add_scratch(dtype, {ceil_div(count, tile)});
  add_sweep(&counts, false);
  plan.add(Scan{}, {counts}, {counts});
  add_sweep(&counts, true);
}

}  // namespace nk::gpu
