#include "backends/wgpu/plan/slices.h"

#include <algorithm>
#include <cmath>

namespace nk::wgpu {
namespace {

// Any GPU runs this many side by side, so fewer would end no sooner.
constexpr std::int64_t kFewestWorkgroupsInSlice = 4;

void add_slices(std::vector<Step>& slices, const Step& whole, double most_work) {
  const std::int64_t groups = whole.workgroups;
  const double count = std::ceil(whole.work / most_work);
  const std::int64_t wanted =
      std::max({static_cast<std::int64_t>(std::ceil(static_cast<double>(groups) / count)),
                kFewestWorkgroupsInSlice, ceil_div(groups, kMostGridSide)});
  // A slice is whole rows of the grid, which is folded more narrowly if one row is too much.
  const std::int64_t width = std::min<std::int64_t>(wanted, whole.grid[0]);
  const std::int64_t rows = ceil_div(groups, width);
  for (std::int64_t row = 0; row < rows; row += wanted / width) {
    Step& slice = slices.emplace_back(whole);
    slice.set_grid(width, row,
                   {static_cast<std::uint32_t>(std::min(width, groups - row * width)),
                    static_cast<std::uint32_t>(std::min(wanted / width, rows - row))});
    slice.work = whole.work * slice.grid[0] * slice.grid[1] / static_cast<double>(groups);
  }
}

}  // namespace

std::vector<Step> in_slices(std::vector<Step> steps, double most_work) {
  std::vector<Step> slices;
  for (Step& step : steps) {
    if (step.work > most_work) {
      add_slices(slices, step, most_work);
    } else {
      slices.push_back(std::move(step));
    }
  }
  return slices;
}

}  // namespace nk::wgpu
