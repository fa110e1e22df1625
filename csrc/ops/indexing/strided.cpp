#include "ops/indexing/strided.h"

#include <algorithm>

#include "core/check_shape.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"

namespace nk {
namespace {

bool starts_on_multiple(const Array& x, std::int64_t bytes) {
  if (x.size() == 0) return true;
  if (x.is_traced()) {
    // A trace may be replayed on a caller's memory that is aligned only for its own dtype.
    const graph::Recorder* recorder = graph::Recorder::active();
    return recorder != nullptr && recorder->owns(x) && recorder->is_temporary(x) &&
           x.buffer().offset % bytes == 0;
  }
  const auto first = x.device().kind == DeviceKind::wgpu
                         ? x.buffer().offset
                         : reinterpret_cast<std::intptr_t>(x.buffer().address());
  return first % bytes == 0;
}

}  // namespace

Array affine_view(const Array& x, const Dims& shape, const std::vector<Dims>& steps,
                  const Dims& start) {
  check_shape("view", shape, x.dtype());
  const auto fits = [&](const Dims& dims) { return dims.size() == x.ndim(); };
  if (steps.size() != shape.size() || !fits(start) || !std::ranges::all_of(steps, fits))
    fail<ValueError>("view: the steps do not match shapes ", x.shape(), " and ", shape);
  Dims strides(shape.size(), 0);
  if (element_count(shape) == 0) return x.view(shape, strides);
  std::int64_t offset = 0;
  for (std::size_t j = 0; j < x.ndim(); ++j) {
    Dims along;
    for (const Dims& step : steps) along.push_back(step[j]);
    const auto [lowest, highest] = reach(shape, along);
    if (start[j] + lowest < 0 || start[j] + highest >= x.shape()[j])
      fail<ValueError>("view: shape ", shape, " reaches outside shape ", x.shape());
    offset += start[j] * x.strides()[j];
    for (std::size_t i = 0; i < shape.size(); ++i) strides[i] += along[i] * x.strides()[j];
  }
  return x.view(shape, strides, offset);
}

Array view_as(const Array& x, DType dtype) {
  const std::int64_t from = itemsize(x.dtype());
  const std::int64_t to = itemsize(dtype);
  if (from == to) return x.reinterpreted(dtype);
  if (x.ndim() == 0 || (x.size() > 0 && x.shape().back() > 1 && x.strides().back() != 1) ||
      x.shape().back() * from % to != 0) {
    fail<ValueError>("view: to see ", x.dtype(), " of shape ", x.shape(), " as ", dtype,
                     ", the last axis must be contiguous, and its bytes a multiple of ", to);
  }
  Dims shape = x.shape();
  Dims strides = x.strides();
  shape.back() = shape.back() * from / to;
  strides.back() = 1;
  bool is_aligned = to < from || starts_on_multiple(x, to);
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    is_aligned = is_aligned && (shape[axis] <= 1 || strides[axis] * from % to == 0);
    strides[axis] = strides[axis] * from / to;
  }
  if (!is_aligned) {
    fail<TypeError>("view: this ", x.dtype(), " array is not known to be aligned for ", dtype,
                    "; copy it first");
  }
  const Array view(x.device(), dtype, shape, strides, x.buffer(), x.owner(), x.writable());
  return x.is_traced() ? view.traced(x.device(), x.owner()) : view;
}

}  // namespace nk
