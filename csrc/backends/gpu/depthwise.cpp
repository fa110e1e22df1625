#include "backends/gpu/depthwise.h"

#include <algorithm>
#include <cstdlib>

#include "backends/gpu/plan.h"

namespace nk::gpu {
namespace {

// The rows of x that a strip stands for.
constexpr std::int64_t kStripRows = 8;
// Each tap takes a register.
constexpr std::int64_t kMostDepthwiseTaps = 49;
// Of the stride, and of the window and its padding.
constexpr std::int64_t kLongestDepthwiseStride = 4;
constexpr std::int64_t kLongestDepthwiseReach = 16;
// Enough channels side by side to read whole cache lines.
constexpr std::int64_t kChannelsSideBySide = 32;
// What one thread should sum: enough to pay for joining its team, and few enough to keep the
// rounding error small. Between those, the work is shared among this many threads.
constexpr std::int64_t kFewestStripsInSum = 4;
constexpr std::int64_t kMostStripsInSum = 128;
constexpr std::int64_t kStripSumThreads = 1 << 18;

}  // namespace

bool is_small_depthwise(const Convolution& convolution, const Views& operands) {
  const Dims& w = name_operands(convolution.pass, operands).w.shape;
  const auto is_short = [&](std::size_t axis) {
    const auto& [stride, padding, dilation] = convolution.window;
    return stride[axis] <= kLongestDepthwiseStride &&
           std::max(padding[axis], dilation[axis]) <= kLongestDepthwiseReach &&
           (w[2 + axis] - 1) * dilation[axis] <= kLongestDepthwiseReach;
  };
  return w[0] == convolution.groups && w[1] == 1 && w[2] * w[3] <= kMostDepthwiseTaps &&
         is_short(0) && is_short(1);
}

bool has_adjacent_channels(const View& images) {
  return images.shape[1] > 1 && std::abs(images.strides[1]) < std::abs(images.strides[3]);
}

Strip::Strip(const Convolution& convolution, const Views& operands) {
  const Window& window = convolution.window;
  const std::int64_t stride = window.stride[0];
  const std::int64_t reach =
      (name_operands(convolution.pass, operands).w.shape[2] - 1) * window.dilation[0];
  if (convolution.pass == Convolution::Pass::backward_data) {
    // So the same taps reach the same rows of every strip.
    height = round_up(kStripRows, stride);
    lead = ceil_div(reach, stride);
    span = lead + (height - 1 + window.padding[0]) / stride + 1;
  } else {
    height = ceil_div(kStripRows, stride);
    lead = window.padding[0];
    span = (height - 1) * stride + reach + 1;
  }
}

Dims Strip::counts_in(const View& images) const {
  Dims counts = images.shape;
  counts[2] = ceil_div(counts[2], height);
  return counts;
}

StripSums::StripSums(const Strip& strip, const View& y, std::int64_t workgroup_threads)
    : strips(select(strip.counts_in(y), {0, 2, 3})), interleaved(has_adjacent_channels(y)) {
  const std::int64_t channels = y.shape[1];
  const std::int64_t count = element_count(strips);
  const std::int64_t side_by_side =
      interleaved ? power_of_two_above(std::min(channels, kChannelsSideBySide)) : 1;
  team = std::min(workgroup_threads / side_by_side,
                  power_of_two_above(ceil_div(count, kFewestStripsInSum)));
  chunk =
      team * std::clamp(channels * count / kStripSumThreads, kFewestStripsInSum, kMostStripsInSum);
  chunk_count = ceil_div(count, chunk);
}

}  // namespace nk::gpu
