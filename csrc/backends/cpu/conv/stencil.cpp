#include "backends/cpu/conv/stencil.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/thread_pool.h"

namespace nk::cpu {
namespace {

// About ten microseconds.
constexpr std::int64_t kVectorProductsPerTask = 32000;
constexpr std::int64_t kFewestPiecePixels = 64;

// The taps with which a pixel meets the image, not its padding.
Range taps_within(const Slide& slide, std::int64_t pixel, std::int64_t taps) {
  const auto is_within = [&](std::int64_t tap) {
    const std::int64_t place = slide.origin + pixel * slide.stride + tap * slide.dilation;
    return place >= 0 && place < slide.extent;
  };
  std::int64_t first = 0;
  while (first < taps && !is_within(first)) ++first;
  while (taps > first && !is_within(taps - 1)) --taps;
  return {first, taps - first};
}

}  // namespace

Stencils::Stencils(const std::vector<Correlation>& parts, const TileShape& tile) {
  const std::int64_t channels = parts[0].columns;
  std::int64_t taps = 0;
  for (const Correlation& correlation : parts) {
    std::vector<Stretch> stretches;
    for (std::int64_t pixel = 0; pixel < correlation.pixels[2]; ++pixel) {
      const Range own = taps_within(correlation.slides[1], pixel, correlation.taps[2]);
      if (stretches.empty() || stretches.back().taps.first != own.first ||
          stretches.back().taps.count != own.count) {
        stretches.push_back({{pixel, 0}, own});
      }
      ++stretches.back().pixels.count;
    }
    const auto offset = static_cast<std::size_t>((1 + taps) * channels * tile.itemsize);
    parts_.push_back({correlation, std::move(stretches), offset});
    taps += product_of(correlation.taps);
    for (int i = 0; i < 3; ++i) pixels_[i] = std::max(pixels_[i], correlation.pixels[i]);
  }
  scratch_bytes_ = (1 + taps) * channels * tile.itemsize;
  const std::int64_t task_pixels =
      ceil_div(kVectorProductsPerTask, taps * ceil_div(channels, tile.lanes));
  piece_pixels_ = std::min(std::max(task_pixels, kFewestPiecePixels), pixels_[2]);
  pieces_per_task_ = ceil_div(task_pixels, piece_pixels_);
}

void Stencils::run(const ConvolutionRoutines& routines, const Operands& operands,
                   std::byte* scratch) const {
  const std::int64_t channels = parts_[0].correlation.columns;
  const std::int64_t itemsize = routines.tile.itemsize;
  if (operands.bias == nullptr) {
    std::memset(scratch, 0, channels * itemsize);
  } else {
    routines.widen({scratch, 0}, {operands.bias, 0, parts_[0].correlation.bias.column}, 1,
                   channels);
  }
  for (const auto& [correlation, stretches, weights_offset] : parts_) {
    const Layout& right = correlation.right;
    gather_block(routines, scratch + weights_offset, operands.right + right.offset * itemsize,
                 {{{correlation.taps[1], correlation.taps[2] * channels, right.axes[1]},
                   {correlation.taps[2], channels, right.axes[2]},
                   {channels, 1, right.column}}});
  }

  const std::int64_t across = ceil_div(pixels_[2], piece_pixels_);
  const std::int64_t pieces = pixels_[0] * pixels_[1] * across;
  parallel_for(ceil_div(pieces, pieces_per_task_), [&](std::int64_t task) {
    const std::int64_t end = std::min((task + 1) * pieces_per_task_, pieces);
    for (std::int64_t piece = task * pieces_per_task_; piece < end; ++piece) {
      const std::int64_t row = piece / across;
      for (const Part& part : parts_) {
        run_row(part, routines, operands, scratch, row / pixels_[1], row % pixels_[1],
                {piece % across * piece_pixels_, piece_pixels_});
      }
    }
  });
}

void Stencils::run_row(const Part& part, const ConvolutionRoutines& routines,
                       const Operands& operands, const std::byte* scratch, std::int64_t image,
                       std::int64_t row, Range pixels) {
  const Correlation& correlation = part.correlation;
  if (row >= correlation.pixels[1]) return;
  const std::int64_t itemsize = routines.tile.itemsize;
  const std::int64_t channels = correlation.columns;
  const auto& [down, across] = correlation.slides;
  const Layout& output = correlation.output;
  const Range rows = taps_within(down, row, correlation.taps[1]);
  for (const auto& [stretch, columns] : part.stretches) {
    const std::int64_t first = std::max(stretch.first, pixels.first);
    const std::int64_t count = std::min(stretch.end(), pixels.end()) - first;
    if (count <= 0) continue;
    const auto offset_along = [](const Slide& slide, std::int64_t pixel, Range taps) {
      if (taps.count == 0) return std::int64_t{0};
      return (slide.origin + pixel * slide.stride + taps.first * slide.dilation) * slide.step;
    };
    const std::int64_t source = image * correlation.image_step + offset_along(down, row, rows) +
                                offset_along(across, first, columns);
    const std::int64_t tap = rows.first * correlation.taps[2] + columns.first;
    routines.apply_stencil({
        .pixels = count,
        .channels = channels,
        .taps = {rows.count, columns.count},
        .image = {operands.image + source * itemsize, across.stride * across.step},
        .tap_steps = {down.dilation * down.step, across.dilation * across.step},
        .weights = scratch + part.weights_offset + tap * channels * itemsize,
        .weights_row_step = correlation.taps[2] * channels,
        .bias = scratch,
        .rectifies = operands.blending.activation == Activation::relu,
        .output = {operands.output +
                       (output.offset + dot({image, row, first}, output.axes)) * itemsize,
                   output.axes[2]},
    });
  }
}

}  // namespace nk::cpu
