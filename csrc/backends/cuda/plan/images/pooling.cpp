#include <algorithm>
#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr std::size_t kChannels = 1;
constexpr std::size_t kRows = 2;
constexpr std::int64_t kLongestUnrolledSide = 5;
// About how many elements of the image's column a thread covers, counting each lane's.
constexpr std::int64_t kStripElements = 8;

std::int64_t window_area(const Pooling& pooling) { return pooling.size[0] * pooling.size[1]; }

// Whether the window is compiled into the kernel.
bool is_unrolled(const Pooling& pooling) {
  return std::ranges::max(pooling.size) <= kLongestUnrolledSide &&
         pooling.window.stride[0] <= pooling.size[0] && pooling.window.stride[1] <= pooling.size[1];
}

std::int64_t channel_lanes(const Views& operands) {
  const auto suits = [&](std::int64_t lanes) {
    return std::ranges::all_of(operands, [&](const View& x) {
      return x.shape[kChannels] % lanes == 0 && access_along(x, kChannels, lanes) == Access::packed;
    });
  };
  std::int64_t lanes = widest_lanes(operands, kChannels);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

std::string_view mode_name(Pooling::Mode mode) {
  if (mode == Pooling::Mode::max) return "max";
  return mode == Pooling::Mode::average ? "average" : "average_with_padding";
}

// Forward, the operands are y or the maxima's places, then x. Backward, they are dx, dy and, for
// max, the places.
KernelCall pool(const Pooling& pooling, bool backward, const Views& operands) {
  const View& result = operands[0];
  const View& image = operands[backward ? 0 : 1];
  const View& pooled = operands[backward ? 1 : 0];
  const auto& [stride, padding, dilation] = pooling.window;

  const bool unrolled = is_unrolled(pooling);
  const std::int64_t lanes = channel_lanes(operands);
  const std::int64_t windows_per_strip =
      unrolled ? ceil_div(kStripElements, stride[0] * std::min<std::int64_t>(lanes, 2)) : 1;
  const std::int64_t strip = windows_per_strip * (backward && unrolled ? stride[0] : 1);
  // A warp shares a large window, unless its threads would read neighbouring channels anyway.
  const bool is_shared =
      !backward && window_area(pooling) >= kWarpThreads && std::abs(image.strides[kChannels]) != 1;
  const std::int64_t team = is_shared ? kWarpThreads : 1;

  // The work, in packs and strips. Backward strips are counted from the padding's edge.
  Dims shape = result.shape;
  shape[kChannels] /= lanes;
  shape[kRows] = ceil_div(shape[kRows] + (backward ? padding[0] : 0), strip);
  const Dims order = memory_order(result.shape, result.strides);
  std::vector<Dims> strides;
  for (const View& x : operands) {
    strides.push_back(select({x.strides[0], x.strides[kChannels] * lanes, 0, 0}, order));
  }
  strides.push_back(select({0, 0, strip, 0}, order));
  strides.push_back(select({0, 0, 0, 1}, order));

  std::int64_t reach = std::max(element_count(shape) * team, 2 * window_area(pooling));
  for (std::size_t i = 0; i < 2; ++i) {
    reach = std::max(reach, image.shape[kRows + i] + 2 * padding[i] + pooling.size[i] + stride[i]);
  }
  KernelBuilder kernel(backward ? "images/pool_backward" : "images/pool", operands, reach);
  kernel.define("mode", mode_name(pooling.mode));
  kernel.define("element", image.dtype);
  kernel.define("result", result.dtype);
  kernel.define("place", operands.back().dtype);
  kernel.define("lanes", lanes);
  kernel.define("strip", strip);
  kernel.define("team", team);
  kernel.define("height", unrolled ? pooling.size[0] : 0);
  kernel.define("width", unrolled ? pooling.size[1] : 0);
  kernel.define("row_stride", unrolled ? stride[0] : 1);
  kernel.define("column_stride", unrolled ? stride[1] : 1);
  kernel.push(element_count(shape));
  for (std::size_t i = 0; i < 2; ++i) {
    kernel.push(image.shape[kRows + i]);
    kernel.push(pooled.shape[kRows + i]);
    kernel.push(pooling.size[i]);
    kernel.push(padding[i]);
    kernel.push_axes(Dims{stride[i]}, {});
    kernel.push_strides(kRows + i);
  }
  kernel.push_axes(select(shape, order), strides);
  return kernel.finish({ceil_div(element_count(shape) * team, kBlockThreads)}, {kBlockThreads});
}

DType place_dtype(std::int64_t area) {
  if (area <= 1 << 8) return DType::uint8;
  return area <= std::int64_t{1} << 32 ? DType::uint32 : DType::uint64;
}

}  // namespace

void add_steps(Plan& plan, const Pooling& pooling, const Views& operands) {
  if (!pooling.backward || pooling.mode != Pooling::Mode::max) {
    plan.steps.push_back({pool(pooling, pooling.backward, operands)});
    return;
  }
  // Each window is searched once, and then each element collects from the windows that chose it.
  const View& dy = operands[1];
  const View& x = operands[2];
  const View places = plan.add_scratch(place_dtype(window_area(pooling)), dy.shape,
                                       memory_order(x.shape, x.strides));
  plan.steps.push_back({pool(pooling, false, {places, x})});
  plan.steps.push_back({pool(pooling, true, {operands[0], dy, places})});
}

}  // namespace nk::cuda
