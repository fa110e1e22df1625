#include "backends/cpu/conv/correlation.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "backends/cpu/conv/box.h"
#include "backends/cpu/conv/winograd.h"

namespace nk::cpu {
namespace {

// With fewer, the transforms cost more than the products that they save.
constexpr std::int64_t kFewestWinogradChannels = 24;

// An operand of shape (N, channels, rows, columns), whose channels are the product's columns.
Layout by_pixels(const Operand& operand, std::int64_t groups) {
  const Dims& strides = operand.strides;
  return {
      0, operand.shape[1] / groups * strides[1], strides[1], {strides[0], strides[2], strides[3]}};
}

Layout by_taps(const Operand& filter, std::int64_t groups) {
  const Dims& strides = filter.strides;
  return {
      0, filter.shape[0] / groups * strides[0], strides[0], {strides[1], strides[2], strides[3]}};
}

void set_image(Correlation& part, const Operand& image, const Window& window) {
  part.image_step = image.strides[0];
  part.channel_step = image.strides[1];
  part.image.group = image.shape[1] / part.groups * image.strides[1];
  for (int axis = 0; axis < 2; ++axis) {
    part.slides[axis] = {-window.padding[axis], window.stride[axis], window.dilation[axis],
                         image.shape[2 + axis], image.strides[2 + axis]};
  }
}

Correlation forward(const Convolution& convolution, const Operand& x, const Operand& w,
                    const Operand& y) {
  Correlation part{.groups = convolution.groups,
                   .columns = w.shape[0] / convolution.groups,
                   .pixels = {y.shape[0], y.shape[2], y.shape[3]},
                   .taps = {w.shape[1], w.shape[2], w.shape[3]},
                   .right = by_taps(w, convolution.groups),
                   .output = by_pixels(y, convolution.groups)};
  set_image(part, x, convolution.window);
  return part;
}

// Its slides are left to the two functions below.
Correlation backward_data(const Convolution& convolution, const Operand& dy, const Operand& w,
                          const Operand& dx) {
  Correlation whole{.groups = convolution.groups,
                    .columns = w.shape[1],
                    .pixels = {dx.shape[0], dx.shape[2], dx.shape[3]},
                    .taps = {w.shape[0] / convolution.groups, w.shape[2], w.shape[3]},
                    .right = by_taps(w, convolution.groups),
                    .output = by_pixels(dx, convolution.groups)};
  std::swap(whole.right.column, whole.right.axes[0]);
  set_image(whole, dy, convolution.window);
  return whole;
}

// Along each axis, the places of dx that are equal modulo the stride are reached by the same taps.
// Each such phase is a correlation of dy with those taps alone, at stride 1.
Decomposition split_phases(const Correlation& whole, const Window& window) {
  Decomposition result{{whole}};
  for (int axis = 1; axis < 3; ++axis) {
    const std::int64_t stride = window.stride[axis - 1];
    const std::int64_t dilation = window.dilation[axis - 1];
    const std::int64_t period = stride / std::gcd(stride, dilation);
    std::vector<Correlation> phases;
    std::int64_t covered = 0;
    for (std::int64_t tap = 0; tap < std::min(whole.taps[axis], period); ++tap) {
      const std::int64_t reach = tap * dilation - window.padding[axis - 1];
      const std::int64_t first = (reach % stride + stride) % stride;
      if (first >= whole.pixels[axis]) continue;
      const std::int64_t pixels = ceil_div(whole.pixels[axis] - first, stride);
      covered += pixels;
      for (Correlation phase : result.parts) {
        phase.pixels[axis] = pixels;
        phase.taps[axis] = ceil_div(whole.taps[axis] - tap, period);
        Slide& slide = phase.slides[axis - 1];
        slide.origin = (first - reach) / stride;
        slide.stride = 1;
        slide.dilation = -dilation * period / stride;
        phase.right.offset += tap * phase.right.axes[axis];
        phase.right.axes[axis] *= phase.taps[axis] > 1 ? period : 0;
        phase.output.offset += first * phase.output.axes[axis];
        phase.output.axes[axis] *= pixels > 1 ? stride : 0;
        phases.push_back(phase);
      }
    }
    result.parts = std::move(phases);
    result.leaves_gaps |= covered < whole.pixels[axis];
  }
  return result;
}

// Gives nothing unless there are several phases, and taps for each.
std::optional<Correlation> interleave_phases(Correlation whole, const Window& window) {
  whole.phases = window.stride;
  if (!whole.has_phases() || whole.taps[1] * whole.taps[2] > kMostPhasedTaps) return std::nullopt;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t stride = window.stride[axis];
    if (window.dilation[axis] != 1 || whole.taps[axis + 1] < stride) return std::nullopt;
    Slide& slide = whole.slides[axis];
    slide.origin = ceil_div(window.padding[axis], stride);
    slide.stride = 1;
    slide.dilation = -1;
    whole.lead[axis] = slide.origin * stride - window.padding[axis];
  }
  return whole;
}

bool suits_winograd(const Correlation& part, const TileShape& microtile) {
  if (microtile.itemsize != sizeof(float)) return false;
  for (int i = 0; i < 2; ++i) {
    const Slide& slide = part.slides[i];
    if (part.taps[i + 1] != kFilterSide || slide.stride != 1 || std::abs(slide.dilation) != 1)
      return false;
  }
  if (std::min(part.taps[0], part.columns) < kFewestWinogradChannels) return false;
  // For each channel and vector of columns, in multiply-adds. Transforming the filter, which only
  // many tiles repay, costs as much as this many more of them.
  constexpr std::int64_t kFilterTransformTiles = 6;
  const auto [images, rows, columns] = part.pixels;
  const std::int64_t tiles =
      images * ceil_div(rows, kOutputTileSide) * ceil_div(columns, kOutputTileSide);
  return 3 * kPlanes * (tiles + kFilterTransformTiles) <
         2 * kFilterSide * kFilterSide * images * rows * columns;
}

bool suits_stencil(const Correlation& part, const TileShape& microtile) {
  // All of a pixel's products are added in a row.
  constexpr std::int64_t kMostTaps = 512;
  return part.columns == 1 && part.taps[0] == 1 && product_of(part.taps) <= kMostTaps &&
         part.groups >= microtile.lanes && part.image.group == 1 && part.at_pixels().group == 1;
}

void span_groups(Correlation& part, Technique technique) {
  part.technique = technique;
  std::swap(part.groups, part.columns);
  for (Layout* layout : {&part.image, &part.bias, &part.right, &part.output}) {
    std::swap(layout->group, layout->column);
  }
}

void choose_technique(Correlation& part, const TileShape& microtile) {
  if (part.columns > 1 && 2 * part.columns >= microtile.lanes) {
    if (suits_winograd(part, microtile)) part.technique = Technique::winograd;
    return;
  }
  const bool has_groups = part.groups > part.columns;
  const bool groups_adjoin = std::abs(part.image.group) < std::abs(part.slides[1].step);
  // Between planes, vectors that span groups cost two transpositions, which long rows avoid.
  const bool has_long_rows = part.pixels[2] >= 3 * microtile.lanes && part.slides[1].stride == 1 &&
                             std::abs(part.output.axes[2]) == 1;
  const bool prefers_rows = !has_groups || (!groups_adjoin && has_long_rows);
  if (!part.sums_over_pixels && part.pixels[2] > part.columns && prefers_rows) {
    part.technique = Technique::narrow;
  } else if (has_groups) {
    span_groups(part, Technique::depthwise);
  }
}

void choose_techniques(std::vector<Correlation>& parts, const Operation& operation,
                       const TileShape& microtile) {
  const bool is_stencil =
      itemsize(operation.outputs[0].dtype) == microtile.itemsize &&
      std::get<Convolution>(operation.kind).activation != Activation::sigmoid &&
      std::ranges::all_of(parts, [&](const auto& part) { return suits_stencil(part, microtile); });
  for (Correlation& part : parts) {
    if (is_stencil) {
      span_groups(part, Technique::stencil);
    } else {
      choose_technique(part, microtile);
    }
  }
}

Decomposition decompose_backward_data(const Operation& operation, const TileShape& microtile) {
  const auto& convolution = std::get<Convolution>(operation.kind);
  const Correlation whole =
      backward_data(convolution, operation.inputs[0], operation.inputs[1], operation.outputs[0]);
  Decomposition result = split_phases(whole, convolution.window);
  choose_techniques(result.parts, operation, microtile);
  std::optional<Correlation> interleaved = interleave_phases(whole, convolution.window);
  if (!interleaved) return result;
  const auto all_are = [&](Technique technique) {
    return std::ranges::all_of(result.parts, [&](const auto& part) { return part.is(technique); });
  };
  if (all_are(Technique::depthwise)) span_groups(*interleaved, Technique::depthwise);
  return all_are(interleaved->technique) ? Decomposition{{*interleaved}} : result;
}

}  // namespace

Decomposition decompose(const Operation& operation, const TileShape& microtile) {
  const auto& convolution = std::get<Convolution>(operation.kind);
  if (convolution.pass == Convolution::Pass::backward_data)
    return decompose_backward_data(operation, microtile);
  const auto& inputs = operation.inputs;
  const Operand& output = operation.outputs[0];
  Decomposition result;
  if (convolution.pass == Convolution::Pass::backward_filter) {
    Correlation& part =
        result.parts.emplace_back(forward(convolution, inputs[1], output, inputs[0]));
    part.sums_over_pixels = true;
    std::swap(part.right, part.output);
  } else {
    Correlation& part =
        result.parts.emplace_back(forward(convolution, inputs[0], inputs[1], output));
    const std::int64_t step = inputs.size() > 2 ? inputs[2].strides[0] : 0;
    part.bias = {.group = part.columns * step, .column = step};
  }
  choose_techniques(result.parts, operation, microtile);
  return result;
}

}  // namespace nk::cpu
