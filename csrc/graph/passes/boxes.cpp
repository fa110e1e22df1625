#include "graph/passes/boxes.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "core/overlap.h"
#include "graph/subview.h"

namespace nk::graph {
namespace {

bool moves_along(const View& view, std::size_t axis) {
  return view.shape[axis] > 1 && view.strides[axis] != 0;
}

// A view as a slice of a dense array. Both members have an entry for each axis of that array.
struct Slice {
  Dims first;
  // The view's axis, or -1.
  Dims axes;
};

std::optional<Slice> slice_of(const View& view, const Dims& strides) {
  Slice slice{{}, Dims(strides.size(), -1)};
  std::int64_t rest = view.offset / itemsize(view.dtype);
  for (const std::int64_t stride : strides) {
    slice.first.push_back(rest / stride);
    rest %= stride;
  }
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (!moves_along(view, axis)) continue;
    const std::size_t i = std::ranges::find(strides, view.strides[axis]) - strides.begin();
    const bool overflows = i > 0 && slice.first[i] + view.shape[axis] > strides[i - 1] / strides[i];
    if (overflows || slice.axes[i] >= 0) return std::nullopt;
    slice.axes[i] = static_cast<std::int64_t>(axis);
  }
  return slice;
}

// The strides, slowest first, of the only dense array that both could be slices of.
std::optional<Dims> common_strides(const View& a, const View& b) {
  Dims strides{1};
  for (const View* view : {&a, &b}) {
    for (std::size_t axis = 0; axis < view->shape.size(); ++axis) {
      if (!moves_along(*view, axis)) continue;
      if (view->strides[axis] < 0) return std::nullopt;
      if (std::ranges::count(strides, view->strides[axis]) == 0)
        strides.push_back(view->strides[axis]);
    }
  }
  std::ranges::sort(strides, std::greater{});
  for (std::size_t i = 1; i < strides.size(); ++i) {
    if (strides[i - 1] % strides[i] != 0) return std::nullopt;
  }
  return strides;
}

}  // namespace

std::vector<Box> without(const std::vector<Box>& boxes, const Box& hole) {
  std::vector<Box> rest;
  for (Box box : boxes) {
    bool is_apart = false;
    for (std::size_t axis = 0; axis < box.begin.size(); ++axis)
      is_apart |= hole.end[axis] <= box.begin[axis] || box.end[axis] <= hole.begin[axis];
    if (is_apart) rest.push_back(box);
    for (std::size_t axis = 0; !is_apart && axis < box.begin.size(); ++axis) {
      if (box.begin[axis] < hole.begin[axis]) {
        rest.emplace_back(box).end[axis] = hole.begin[axis];
        box.begin[axis] = hole.begin[axis];
      }
      if (hole.end[axis] < box.end[axis]) {
        rest.emplace_back(box).begin[axis] = hole.end[axis];
        box.end[axis] = hole.end[axis];
      }
    }
  }
  return rest;
}

View flipped_like(View view, const View& model) {
  for (std::size_t axis = 0; axis < model.shape.size(); ++axis) {
    if (model.strides[axis] >= 0) continue;
    view.offset += (view.shape[axis] - 1) * view.strides[axis] * itemsize(view.dtype);
    view.strides[axis] = -view.strides[axis];
  }
  return view;
}

std::optional<std::size_t> fastest_axis(const View& view) {
  std::optional<std::size_t> fastest;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (moves_along(view, axis) &&
        (!fastest || std::abs(view.strides[axis]) <= std::abs(view.strides[*fastest]))) {
      fastest = axis;
    }
  }
  return fastest;
}

bool runs_across(const View& view, const View& model) {
  const std::optional<std::size_t> axis = fastest_axis(model);
  return axis && moves_along(view, *axis) && fastest_axis(view) != axis;
}

std::optional<View> follow(const View& view, const View& output, const View& operand) {
  if (view.dtype != output.dtype || !has_nested_strides(array_of(output, kCpu, {})))
    return std::nullopt;
  std::optional<View> found =
      relocate(view, output, {operand.block, 0, view.dtype, operand.shape, operand.strides});
  if (!found) return std::nullopt;
  found->offset = operand.offset + found->offset / itemsize(view.dtype) * itemsize(operand.dtype);
  found->dtype = operand.dtype;
  return found;
}

View part_of(const View& view, const Box& box) {
  View part = view;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    part.offset += box.begin[axis] * view.strides[axis] * itemsize(view.dtype);
    part.shape[axis] = box.end[axis] - box.begin[axis];
    if (part.shape[axis] == 1) part.strides[axis] = 0;
  }
  return part;
}

View Meeting::follow(const View& operand, const Box& part) const {
  View whole{operand.block, operand.offset, operand.dtype, part.end};
  for (std::size_t axis = 0; axis < origin.size(); ++axis)
    whole.offset += origin[axis] * operand.strides[axis] * itemsize(operand.dtype);
  for (const std::int64_t axis : axes)
    whole.strides.push_back(axis < 0 ? 0 : operand.strides[axis]);
  return part_of(whole, part);
}

std::optional<Meeting> meet(const View& reader, const View& writer) {
  const std::int64_t item = itemsize(reader.dtype);
  if (reader.dtype != writer.dtype || reader.offset % item != 0 || writer.offset % item != 0)
    return std::nullopt;
  const std::optional<Dims> strides = common_strides(reader, writer);
  if (!strides) return std::nullopt;
  const std::optional<Slice> read = slice_of(reader, *strides);
  const std::optional<Slice> written = slice_of(writer, *strides);
  if (!read || !written) return std::nullopt;

  Meeting meeting{.box = Box::around(reader),
                  .origin = Dims(writer.shape.size(), 0),
                  .axes = Dims(reader.shape.size(), -1)};
  for (std::size_t i = 0; i < strides->size(); ++i) {
    const std::int64_t ours = read->axes[i];
    const std::int64_t theirs = written->axes[i];
    const std::int64_t lead = read->first[i] - written->first[i];
    const std::int64_t begin = std::max<std::int64_t>(-lead, 0);
    const std::int64_t end =
        std::min((theirs < 0 ? 1 : writer.shape[theirs]) - lead, ours < 0 ? 1 : reader.shape[ours]);
    meeting.is_empty = meeting.is_empty || begin >= end;
    if (theirs >= 0) meeting.origin[theirs] = lead;
    if (ours < 0) continue;
    meeting.axes[ours] = theirs;
    meeting.box.begin[ours] = begin;
    meeting.box.end[ours] = end;
  }
  return meeting;
}

}  // namespace nk::graph
