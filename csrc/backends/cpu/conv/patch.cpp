#include "backends/cpu/conv/patch.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "backends/cpu/conv/transfer.h"

namespace nk::cpu {
namespace {

// The places of a run that lie within the image.
struct Run {
  Run(const Slide& slide, std::int64_t start, std::int64_t spacing, std::int64_t length) {
    skipped = start < 0 ? ceil_div(-start, spacing) : 0;
    const std::int64_t room = std::max<std::int64_t>(slide.extent - start, 0);
    count = std::min(length, ceil_div(room, spacing)) - skipped;
    is_whole = count == length;
    offset = count > 0 ? (start + skipped * spacing) * slide.step : 0;
    step = count > 1 ? spacing * slide.step : 0;
  }

  std::int64_t skipped;
  std::int64_t count;
  bool is_whole;
  std::int64_t offset;
  std::int64_t step;
};

}  // namespace

Patch::Patch(const Correlation& correlation, const Triple& pixels, const Triple& taps,
             std::int64_t columns, const TileShape& microtile) {
  for (int i = 0; i < 2; ++i) {
    const Slide& slide = correlation.slides[i];
    const std::int64_t stride = pixels[i + 1] > 1 ? slide.stride : 0;
    const std::int64_t dilation = taps[i + 1] > 1 ? slide.dilation : 0;
    const std::int64_t spacing = std::max<std::int64_t>(std::gcd(stride, dilation), 1);
    const std::int64_t shared =
        ((pixels[i + 1] - 1) * stride + (taps[i + 1] - 1) * std::abs(dilation)) / spacing + 1;
    const std::int64_t separate = pixels[i + 1] * taps[i + 1];
    const bool needs_adjacent = i == 1 && correlation.is(Technique::narrow);
    const bool is_shared = shared <= separate && (!needs_adjacent || stride == spacing);
    axes_[i] = {is_shared, is_shared ? spacing : slide.stride, is_shared ? shared : separate, 0};
    pixel_strides[i + 1] = is_shared ? stride / spacing : 1;
    tap_strides[i + 1] = is_shared ? dilation / spacing : pixels[i + 1];
  }

  // Unless vectors span channels, sums over pixels read along planes. Sums over taps run well in
  // either order, and keep the image's.
  const bool channels_last =
      correlation.is(Technique::depthwise) || correlation.is(Technique::winograd) ||
      (correlation.is(Technique::direct) && !correlation.sums_over_pixels &&
       std::abs(correlation.channel_step) < std::abs(correlation.slides[1].step));
  size = correlation.is(Technique::depthwise) ? round_up(columns, microtile.lanes) : 1;
  const auto take = [&](std::int64_t count) { return std::exchange(size, size * count); };
  if (channels_last)
    tap_strides[0] =
        take(round_up(taps[0], correlation.is(Technique::winograd) ? microtile.lanes : 1));
  axes_[1].stride = take(axes_[1].places);
  axes_[0].stride = take(axes_[0].places);
  pixel_strides[0] = take(pixels[0]);
  if (!channels_last) {
    if (size * microtile.itemsize > kCacheLine) size = in_odd_lines(size, microtile.itemsize);
    tap_strides[0] = take(taps[0]);
  }
  for (int i = 0; i < 2; ++i) {
    pixel_strides[i + 1] *= axes_[i].stride;
    tap_strides[i + 1] *= axes_[i].stride;
  }
}

const std::byte* Patch::fill(const ConvolutionRoutines& routines, const Correlation& correlation,
                             std::byte* patch, std::byte* image, const Box& pixels, const Box& taps,
                             Range columns) const {
  const std::int64_t itemsize = routines.microtile.itemsize;
  const auto runs_along = [&](int i) { return axes_[i].is_shared ? 1 : taps.count[i + 1]; };
  const auto run_at = [&](int i, std::int64_t tap) {
    const Slide& slide = correlation.slides[i];
    const Axis& axis = axes_[i];
    const std::int64_t start = slide.origin + pixels.first[i + 1] * slide.stride +
                               (taps.first[i + 1] + tap) * slide.dilation;
    const std::int64_t reach = axis.is_shared ? (taps.count[i + 1] - 1) * slide.dilation : 0;
    const std::int64_t span = (pixels.count[i + 1] - 1) * slide.stride + std::abs(reach);
    return Run(slide, start + std::min<std::int64_t>(reach, 0), axis.spacing,
               span / axis.spacing + 1);
  };

  const std::int64_t lanes = correlation.is(Technique::depthwise) ? columns.count : 1;
  // Idle lanes must not hold subnormals, which are slow.
  bool needs_zeros =
      (correlation.is(Technique::depthwise) && lanes % routines.microtile.lanes != 0) ||
      (correlation.is(Technique::winograd) && taps.count[0] % routines.microtile.lanes != 0);
  std::int64_t origin = 0;
  for (int i = 0; i < 2; ++i) {
    needs_zeros |= !run_at(i, 0).is_whole || !run_at(i, runs_along(i) - 1).is_whole;
    origin -= std::min<std::int64_t>((taps.count[i + 1] - 1) * tap_strides[i + 1], 0);
  }
  if (needs_zeros) std::memset(patch, 0, size * itemsize);

  const std::int64_t corner = pixels.first[0] * correlation.image_step +
                              taps.first[0] * correlation.channel_step +
                              columns.first * correlation.image.column;
  for (std::int64_t r = 0; r < runs_along(0); ++r) {
    const Run down = run_at(0, r);
    for (std::int64_t s = 0; s < runs_along(1) && down.count > 0; ++s) {
      const Run across = run_at(1, s);
      if (across.count <= 0) continue;
      const std::int64_t to = r * tap_strides[1] + down.skipped * axes_[0].stride +
                              s * tap_strides[2] + across.skipped * axes_[1].stride;
      gather_block(routines, patch + to * itemsize,
                   image + (corner + down.offset + across.offset) * routines.storage_size,
                   {{{pixels.count[0], pixel_strides[0], correlation.image_step},
                     {taps.count[0], tap_strides[0], correlation.channel_step},
                     {down.count, axes_[0].stride, down.step},
                     {across.count, axes_[1].stride, across.step},
                     {lanes, 1, correlation.image.column}}});
    }
  }
  return patch + origin * itemsize;
}

void list_offsets(std::int32_t* offsets, const Boxes& boxes, const Box& box,
                  const Triple& strides) {
  // Each axis repeats the list of those inside it.
  std::int64_t length = 1;
  offsets[0] = 0;
  for (int i = 2; i >= 0; --i) {
    const std::int64_t axis = boxes.order[i];
    const std::int64_t total = length * box.count[axis];
    auto shift = static_cast<std::int32_t>(strides[axis]);
    for (; length < total; length = std::min(2 * length, total), shift *= 2) {
      const std::int64_t count = std::min(length, total - length);
      for (std::int64_t j = 0; j < count; ++j) offsets[length + j] = offsets[j] + shift;
    }
  }
  std::fill_n(offsets + length, kTileRows - 1, offsets[length - 1]);
}

}  // namespace nk::cpu
