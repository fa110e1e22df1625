#include "backends/wgpu/images.h"

#include <cstdlib>

#include "core/error.h"

namespace nk::wgpu {
namespace {

void permute(Destination& destination, const Dims& axes) {
  destination.output = permuted(destination.output, axes);
  if (destination.bias) destination.bias = permuted(*destination.bias, axes);
}

}  // namespace

View permuted(View view, const Dims& axes) {
  view.shape = select(view.shape, axes);
  view.strides = select(view.strides, axes);
  return view;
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

void split_sums(Plan& plan, Destination destination, const Dims& order, std::int64_t splits,
                const std::function<void(const Destination&)>& add_step) {
  permute(destination, order);
  split_sums(plan, destination, splits, [&](Destination sums) {
    permute(sums, inverse_order(order));
    add_step(sums);
  });
}

void check_term_count(std::int64_t terms) {
  if (terms > kMaxElements) {
    fail<UnsupportedError>(terms, " terms for one output are past the ", kMaxElements,
                           " that wgpu can index");
  }
}

Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

}  // namespace nk::wgpu
