#include "backends/gpu/view.h"

#include <utility>

namespace nk::gpu {

Views views_of(const Operation& operation) {
  Views views;
  const auto append = [&](const auto& operands, Slot::Group group) {
    for (std::size_t i = 0; i < operands.size(); ++i) views.push_back({operands[i], {group, i}});
  };
  append(operation.outputs, Slot::Group::output);
  append(operation.inputs, Slot::Group::input);
  return views;
}

View reshaped(View view, Dims shape, Dims strides) {
  view.shape = std::move(shape);
  view.strides = std::move(strides);
  return view;
}

View shifted(View view, std::int64_t elements) {
  const std::int64_t bytes = elements * itemsize(view.dtype);
  view.slot.byte_offset += bytes;
  view.aligned = view.aligned && bytes % kVectorBytes == 0;
  return view;
}

View narrowed(View view, std::size_t axis, std::int64_t first, std::int64_t count) {
  const std::int64_t skipped = first * view.strides[axis];
  view.shape[axis] = count;
  return shifted(std::move(view), skipped);
}

View flipped(View view, std::size_t axis) {
  const std::int64_t to_last = (view.shape[axis] - 1) * view.strides[axis];
  view.strides[axis] = -view.strides[axis];
  return shifted(std::move(view), to_last);
}

View permuted(View view, const Dims& axes) {
  view.shape = select(view.shape, axes);
  view.strides = select(view.strides, axes);
  return view;
}

View transposed(View view) {
  const std::size_t rows = view.shape.size() - 2;
  std::swap(view.shape[rows], view.shape.back());
  std::swap(view.strides[rows], view.strides.back());
  return view;
}

DType moved_as(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return DType::uint8;
    case 2: return DType::uint16;
    case 4: return DType::uint32;
    case 8: return DType::uint64;
    case 16: return DType::complex128;
    default: unhandled_dtype("a move on a GPU", dtype);
  }
}

Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

}  // namespace nk::gpu
