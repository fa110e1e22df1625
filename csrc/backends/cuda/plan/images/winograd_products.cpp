#include "backends/cuda/plan/images/winograd_products.h"

#include <algorithm>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kStepTerms = 8;
constexpr std::int64_t kShortestPart = 64;
constexpr std::int64_t kBlocksPerProcessor = 4;

}  // namespace

Parts::Parts(std::int64_t terms, std::int64_t tiles, std::int64_t processors)
    : count(ceil_div(terms, kLongest)) {
  if (count > 1) {
    count = std::clamp(kBlocksPerProcessor * processors / (kPlanes * tiles), count,
                       terms / kShortestPart);
  }
  length = round_up(ceil_div(terms, count), kStepTerms);
}

PlaneProducts::PlaneProducts(Plan& plan, const Planes& a, const Planes& b, const Parts& parts)
    : a_(a),
      b_(b),
      parts_(parts),
      sums_(add_planes(plan, b.lines, a.lines, b.lines)),
      part_sums_(parts.count == 1
                     ? sums_.slot
                     : plan.add_scratch(parts.count * kPlanes * sums_.area() * sizeof(float))) {}

void PlaneProducts::add_to(Plan& plan) const {
  const std::int64_t area = sums_.area();
  const View sums{{DType::float32, {kPlanes * area}, {1}, true}, sums_.slot};
  const View part_sums{{DType::float32, {kPlanes * area, parts_.count}, {1, kPlanes * area}, true},
                       part_sums_};
  const Dims tiles{kPlanes, parts_.count, ceil_div(a_.lines, kProductTile),
                   ceil_div(b_.lines, kProductTile)};

  KernelBuilder kernel("images/winograd_products", {part_sums, a_.view(), b_.view()});
  constexpr std::int64_t kThreads = 2 * kWarpThreads;
  kernel.define("threads", kThreads);
  kernel.define("tile", kProductTile);
  kernel.define("step", kStepTerms);
  kernel.define("band_a", a_.band);
  kernel.define("band_b", b_.band);
  kernel.use_scalars(1);
  for (const std::int64_t value : {a_.lines, b_.lines, a_.terms, parts_.length}) kernel.push(value);
  kernel.push_axes(tiles, {{area, kPlanes * area, 0, 0},
                           {a_.area(), parts_.length * a_.band, 0, 0},
                           {b_.area(), parts_.length * b_.band, 0, 0},
                           {0, 0, kProductTile, 0},
                           {0, 0, 0, kProductTile}});
  plan.steps.push_back({kernel.finish({element_count(tiles)}, {kThreads})});

  const Program same = cast_program(DType::float32, DType::float32);
  if (parts_.count > 1) plan.add(Reduce{Reduction::sum, same, same}, {sums}, {part_sums});
}

}  // namespace nk::cuda
