#include "backends/wgpu/shader/axes.h"

#include <algorithm>
#include <bit>

#include "core/support/error.h"

namespace nk::wgpu {

int log2_above(std::int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value - 1)));
}

std::int64_t vector_lanes(std::span<const View> views) {
  std::int64_t widest = 1;
  for (const View& view : views) widest = std::max(widest, itemsize(view.dtype));
  return kVectorBytes / widest;
}

bool is_packed(const View& view, std::size_t first, std::size_t last, std::int64_t lanes) {
  if (lanes == 1 || lanes * itemsize(view.dtype) < 4 || !view.aligned) return false;
  const Dims extents = slice(view.shape, first, last);
  const Dims strides = slice(view.strides, first, last);
  const bool is_dense = strides == contiguous_strides(extents);
  if (!is_dense && (extents.back() % lanes != 0 || strides.back() != 1)) return false;
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    const bool is_walked = axis + 1 == last || (is_dense && axis >= first && axis < last);
    if (!is_walked && view.strides[axis] % lanes != 0) return false;
  }
  return true;
}

Axes::Axes(Shader& shader, std::string name, const Dims& shape, std::size_t first, std::size_t last,
           std::size_t least_rank)
    : shader_(shader),
      name_(std::move(name)),
      first_(first),
      last_(last),
      rank_(std::max(last - first, least_rank)),
      extents_(own(shape, 1)) {
  if (element_count(extents_) > kMaxElements) {
    fail<UnsupportedError>("axes of ", element_count(extents_), " elements are past the ",
                           kMaxElements, " that wgpu can index");
  }
  std::int64_t span = 1;
  for (std::size_t axis = rank_ - 1; axis > 0; --axis) {
    span *= extents_[axis];
    shader.parameter(text(name_, "_span", axis - 1), span);
  }
  shader.parameter(name_ + "_count", span * extents_[0]);
}

void Axes::locate(const std::string& operand, const View& view) {
  const std::string name = text(name_, "_", operand);
  const Dims strides = own(view.strides, 0);
  shader_.parameter(name + "_step", strides.back());
  for (std::size_t axis = 0; axis + 1 < rank_; ++axis) {
    shader_.parameter(text(name, "_jump", axis),
                      strides[axis] - strides[axis + 1] * extents_[axis + 1]);
  }
  shader_.include("access/locate.wgsl",
                  {{"name", name}, {"axes", name_}, {"outer_axes", text(rank_ - 1)}});
}

void Axes::read(const std::string& operand, const View& view, std::int64_t lanes) {
  shader_.read(operand, view, declare_lanes(operand, view, lanes));
}

void Axes::write(const std::string& operand, const View& view, std::int64_t lanes) {
  shader_.write(operand, view, declare_lanes(operand, view, lanes));
}

std::int64_t Axes::declare_lanes(const std::string& operand, const View& view, std::int64_t lanes) {
  locate(operand, view);
  const Dims strides = own(view.strides, 0);
  const bool stay_in_row = extents_.back() % lanes == 0;
  const bool is_dense = strides == contiguous_strides(extents_);
  const bool packed = is_packed(view, first_, last_, lanes);
  const bool repeated = lanes > 1 && strides.back() == 0 && (stay_in_row || rank_ == 1);
  shader_.include("access/lanes.wgsl", {{"name", operand},
                                        {"axes", name_},
                                        {"Bits", bits_type(view.dtype)},
                                        {"size", digits(itemsize(view.dtype))},
                                        {"narrow", digits(itemsize(view.dtype) < 4)},
                                        {"lanes", digits(lanes)},
                                        {"packed", digits(packed)},
                                        {"dense", digits(packed && is_dense)},
                                        {"repeated", digits(repeated)},
                                        {"stepped", digits(stay_in_row)}});
  return packed ? lanes : 1;
}

Dims Axes::own(const Dims& values, std::int64_t padding) const {
  Dims result(rank_ - (last_ - first_), padding);
  result.append(values.begin() + first_, values.begin() + last_);
  return result;
}

}  // namespace nk::wgpu
