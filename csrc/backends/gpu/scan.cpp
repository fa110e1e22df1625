#include "backends/gpu/scan.h"

#include <algorithm>
#include <cstdlib>

namespace nk::gpu {
namespace {

// Enough threads side by side to use what a memory access fetches, and to fill a warp.
constexpr std::int64_t kScanNeighbours = 8;
constexpr std::int64_t kMostScanNeighbours = 32;

}  // namespace

ScanLayout choose_scan_layout(const View& output, const ScanTuning& tuning) {
  const auto [threads, held, run_length] = tuning;
  const std::size_t last = output.shape.size() - 1;
  const std::int64_t length = output.shape[last];
  const std::int64_t width = output.shape[last - 1];
  const std::int64_t wanted = power_of_two_above(ceil_div(length, held));
  if (width >= kScanNeighbours &&
      std::abs(output.strides[last - 1]) < std::abs(output.strides[last])) {
    const std::int64_t side_by_side = std::min(power_of_two_above(width), kMostScanNeighbours);
    return {false, std::min(wanted, threads / side_by_side), 1, held};
  }
  const std::int64_t row_runs = power_of_two_above(ceil_div(length, run_length));
  const std::int64_t team = std::clamp(wanted, std::min(kScanNeighbours, row_runs), threads);
  return {true, team, std::min(row_runs / team, held / run_length), run_length};
}

void add_scan(Plan& plan, const Scan& scan, const View& output, const ScanLayout& layout,
              const AddSweep& add_sweep) {
  const std::int64_t length = output.shape.back();
  const std::int64_t parts = layout.parts(length);
  if (parts == 1) return add_sweep(nullptr, true);

  const View totals = plan.add_scratch(output.dtype, {element_count(output.shape) / length, parts},
                                       layout.along_rows ? Dims{0, 1} : Dims{1, 0});
  add_sweep(&totals, false);
  plan.add(scan, {totals}, {totals});
  add_sweep(&totals, true);
}

}  // namespace nk::gpu
