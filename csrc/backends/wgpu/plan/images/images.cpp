#include "backends/wgpu/plan/images/images.h"

#include <algorithm>
#include <cstdlib>

#include "core/support/error.h"

namespace nk::wgpu {
namespace {

void permute(Destination& destination, const Dims& axes) {
  destination.output = permuted(destination.output, axes);
  if (destination.bias) destination.bias = permuted(*destination.bias, axes);
}

}  // namespace

bool fits_a_block(const Plan& plan, const View& view) {
  return element_count(view.shape) <=
         static_cast<std::int64_t>(plan.runtime.largest_block()) / itemsize(view.dtype);
}

View dense_copy(Plan& plan, const View& view, const Dims& order) {
  const View source = permuted(view, order);
  View copy = plan.add_scratch(source.dtype, source.shape);
  copy.strides = contiguous_strides(copy.shape);
  plan.add_normalized(Map{cast_program(copy.dtype, copy.dtype)}, {copy, source});
  return permuted(copy, gpu::inverse_order(order));
}

std::size_t most_staged_bytes(const Plan& plan) {
  // A run must keep a card busy, where a software adapter does better within its caches.
  const std::size_t bytes = plan.runtime.context.adapter().info.is_software ? 4 << 20 : 128 << 20;
  return std::min(bytes, plan.runtime.largest_block());
}

std::size_t fastest_axis(const View& view) {
  std::size_t fastest = 3;
  for (std::size_t axis = 3; axis-- > 0;) {
    const std::int64_t stride = std::abs(view.strides[axis]);
    const std::int64_t least = std::abs(view.strides[fastest]);
    if (stride != 0 && (least == 0 || stride < least)) fastest = axis;
  }
  return fastest;
}

bool has_packed_rows(const View& view) {
  const Dims& strides = view.strides;
  return view.aligned && strides[3] == 1 &&
         (view.shape[3] | strides[0] | strides[1] | strides[2]) % 4 == 0;
}

void declare_pair(Shader& shader, const std::string& name, Pair value, bool fixed) {
  const auto spell = [&](std::size_t axis) {
    if (fixed) return text(static_cast<std::uint32_t>(value[axis]), "u");
    shader.parameter(text(name, axis), value[axis]);
    return text("params.", name, axis);
  };
  shader.include("images/pair.wgsl", {{"name", name}, {"height", spell(0)}, {"width", spell(1)}});
}

void declare_tensor(Shader& shader, const std::string& name, const View& view) {
  for (std::size_t axis = 0; axis < 4; ++axis) {
    shader.parameter(text(name, "_stride", axis), view.strides[axis]);
  }
  shader.include("images/tensor.wgsl", {{"name", name}, {"T", wgsl_type(view.dtype)}});
}

void read_tensor(Shader& shader, const std::string& name, const View& view) {
  declare_tensor(shader, name, view);
  shader.read(name, view);
}

void declare_coordinates(Shader& shader, const Dims& shape, const Dims& order) {
  for (std::size_t i = 1; i < 4; ++i) shader.parameter(text("extent", i), shape[order[i]]);
  std::string axes;
  for (const std::int64_t position : gpu::inverse_order(order)) axes += "xyzw"[position];
  shader.include("images/coordinates.wgsl", {{"axes", axes}});
}

void split_sums(Plan& plan, Destination destination, const Dims& order, std::int64_t splits,
                const std::function<void(const Destination&)>& add_step) {
  permute(destination, order);
  split_sums(plan, destination, splits, [&](Destination sums) {
    permute(sums, gpu::inverse_order(order));
    add_step(sums);
  });
}

void check_term_count(std::int64_t terms) {
  if (terms > kMaxElements) {
    fail<UnsupportedError>(terms, " terms for one output are past the ", kMaxElements,
                           " that wgpu can index");
  }
}

}  // namespace nk::wgpu
