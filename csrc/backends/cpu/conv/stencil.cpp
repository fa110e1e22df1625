#include "backends/cpu/conv/stencil.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

// About two grains (see thread_pool.h).
constexpr std::int64_t kVectorProductsPerTask = 32000;
// No lane adds more products in a row, which bounds the error even when they are equal.
constexpr std::int64_t kMostPiecePixels = 512;
// A task that sums over pixels keeps sums of its own, which it takes some pixels to repay.
constexpr std::int64_t kMostSegments = 32;
constexpr std::int64_t kFewestSegmentPixels = 64;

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

// Where the pixel meets the first of its taps.
std::int64_t offset_along(const Slide& slide, std::int64_t pixel, Range taps) {
  if (taps.count == 0) return 0;
  return (slide.origin + pixel * slide.stride + taps.first * slide.dilation) * slide.step;
}

}  // namespace

Stencils::Stencils(const std::vector<Correlation>& parts, const TileShape& microtile)
    : width_(round_up(parts[0].columns, microtile.lanes)) {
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
    parts_.push_back({correlation, std::move(stretches), weight_count_});
    weight_count_ += product_of(correlation.taps) * width_;
    for (int i = 0; i < 3; ++i) pixels_[i] = std::max(pixels_[i], correlation.pixels[i]);
  }
  pieces_in_row_ = ceil_div(pixels_[2], kMostPiecePixels);
  piece_pixels_ = ceil_div(pixels_[2], pieces_in_row_);
  const std::int64_t task_pixels =
      ceil_div(kVectorProductsPerTask * microtile.lanes, weight_count_);
  tasks_ = std::min(ceil_div(product_of(pixels_), task_pixels),
                    pixels_[0] * pixels_[1] * pieces_in_row_);
  grains_ = 2 * static_cast<double>(product_of(pixels_)) / static_cast<double>(task_pixels);
  scratch_bytes_ = (weight_count_ + width_) * microtile.itemsize;
  if (!parts[0].sums_over_pixels) return;
  const std::int64_t useful = ceil_div(product_of(pixels_), kFewestSegmentPixels);
  // A power of two, which the usual thread counts divide.
  tasks_ = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min({tasks_, useful, kMostSegments}))));
  scratch_bytes_ = tasks_ * weight_count_ * (sizeof(double) + microtile.itemsize);
}

template <class Body>
void Stencils::each_task(const Body& body) const {
  const ThreadChoice choice(grains_);
  parallel_for(tasks_, choice.is_alone() ? 1 : num_threads(),
               [&](std::int64_t task, int) { body(task); });
}

Range Stencils::pieces_of(std::int64_t task) const {
  const std::int64_t pieces = pixels_[0] * pixels_[1] * pieces_in_row_;
  const std::int64_t longer = pieces % tasks_;
  return {pieces / tasks_ * task + std::min(task, longer),
          pieces / tasks_ + (task < longer ? 1 : 0)};
}

void Stencils::run(const ConvolutionRoutines& routines, const Operands& operands,
                   std::byte* scratch) const {
  if (!parts_[0].correlation.sums_over_pixels) return apply(routines, operands, scratch);
  if (routines.microtile.itemsize == sizeof(float))
    return sum_over_pixels<float>(routines, operands, scratch);
  sum_over_pixels<double>(routines, operands, scratch);
}

void Stencils::apply(const ConvolutionRoutines& routines, const Operands& operands,
                     std::byte* scratch) const {
  const std::int64_t channels = parts_[0].correlation.columns;
  const std::int64_t itemsize = routines.microtile.itemsize;
  std::byte* bias = scratch + weight_count_ * itemsize;
  if (operands.bias == nullptr) {
    std::memset(bias, 0, channels * itemsize);
  } else {
    routines.widen({bias, 0}, {operands.bias, 0, parts_[0].correlation.bias.column}, 1, channels);
  }
  for (const auto& [correlation, stretches, first_weight] : parts_) {
    const Layout& right = correlation.right;
    gather_block(routines, scratch + first_weight * itemsize,
                 operands.right + right.offset * itemsize,
                 {{{correlation.taps[1], correlation.taps[2] * width_, right.axes[1]},
                   {correlation.taps[2], width_, right.axes[2]},
                   {channels, 1, right.column}}});
  }
  each_task([&](std::int64_t task) {
    const Range pieces = pieces_of(task);
    for (std::int64_t piece = pieces.first; piece < pieces.end(); ++piece) {
      for (const Part& part : parts_) run_piece(part, routines, operands, scratch, piece);
    }
  });
}

template <class T>
void Stencils::sum_over_pixels(const ConvolutionRoutines& routines, const Operands& operands,
                               std::byte* scratch) const {
  const std::int64_t count = weight_count_;
  const Rows<double> totals{reinterpret_cast<double*>(scratch), count};
  const Rows<T> sums{reinterpret_cast<T*>(totals[tasks_]), count};
  each_task([&](std::int64_t task) {
    const Range pieces = pieces_of(task);
    std::fill_n(totals[task], count, 0);
    for (std::int64_t piece = pieces.first; piece < pieces.end();) {
      std::fill_n(sums[task], count, 0);
      const std::int64_t end = std::min(piece + kMostPiecePixels / piece_pixels_, pieces.end());
      for (; piece < end; ++piece)
        run_piece(parts_[0], routines, operands, reinterpret_cast<std::byte*>(sums[task]), piece);
      for (std::int64_t i = 0; i < count; ++i) totals[task][i] += sums[task][i];
    }
  });
  for (std::int64_t task = 1; task < tasks_; ++task) {
    for (std::int64_t i = 0; i < count; ++i) totals[0][i] += totals[task][i];
  }

  const Correlation& correlation = parts_[0].correlation;
  const std::int64_t lanes = routines.microtile.lanes;
  for (std::int64_t first = 0; first < count; first += width_) {
    std::copy_n(totals[0] + first, width_, sums[0] + first);
    std::copy_n(totals[0] + first + width_ - lanes, lanes,
                sums[0] + first + correlation.columns - lanes);
  }
  const Layout& output = correlation.output;
  for (std::int64_t r = 0; r < correlation.taps[1]; ++r) {
    routines.blend(
        operands.blending,
        {operands.output + r * output.axes[1] * routines.storage_size, output.axes[2],
         output.column},
        {reinterpret_cast<std::byte*>(sums[0] + r * correlation.taps[2] * width_), width_},
        {nullptr, 0, 0}, correlation.taps[2], correlation.columns);
  }
}

void Stencils::run_piece(const Part& part, const ConvolutionRoutines& routines,
                         const Operands& operands, std::byte* weights, std::int64_t piece) const {
  const Correlation& correlation = part.correlation;
  const Range pixels{piece % pieces_in_row_ * piece_pixels_, piece_pixels_};
  const std::int64_t row = piece / pieces_in_row_ % pixels_[1];
  const std::int64_t image = piece / pieces_in_row_ / pixels_[1];
  if (row >= correlation.pixels[1]) return;
  const std::int64_t itemsize = routines.microtile.itemsize;
  const auto& [down, across] = correlation.slides;
  const Layout& layout = correlation.at_pixels();
  std::byte* output = correlation.sums_over_pixels ? operands.right : operands.output;
  const Range rows = taps_within(down, row, correlation.taps[1]);
  for (const auto& [stretch, columns] : part.stretches) {
    const std::int64_t first = std::max(stretch.first, pixels.first);
    const std::int64_t count = std::min(stretch.end(), pixels.end()) - first;
    if (count <= 0) continue;
    const std::int64_t source = image * correlation.image_step + offset_along(down, row, rows) +
                                offset_along(across, first, columns);
    const std::int64_t weight =
        part.first_weight + (rows.first * correlation.taps[2] + columns.first) * width_;
    const std::int64_t target = layout.offset + dot({image, row, first}, layout.axes);
    (correlation.sums_over_pixels ? routines.sum_stencil : routines.apply_stencil)({
        .pixels = count,
        .channels = correlation.columns,
        .taps = {rows.count, columns.count},
        .image = {operands.image + source * itemsize, across.stride * across.step},
        .tap_steps = {down.dilation * down.step, across.dilation * across.step},
        .weights = {weights + weight * itemsize, correlation.taps[2] * width_, width_},
        .bias = weights + weight_count_ * itemsize,
        .rectifies = operands.blending.activation == Activation::relu,
        .output = {output + target * itemsize, layout.axes[2]},
    });
  }
}

}  // namespace nk::cpu
