#include "ops/arrays/copies.h"

#include <algorithm>
#include <vector>

#include "core/overlap.h"
#include "core/runtime/profile.h"
#include "core/support/error.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/indexing/selection.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/context.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/fast_path.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"
#include "ops/math/elementwise.h"

namespace nk {
namespace {

bool differ_only_along(std::size_t axis, const Dims& a, const Dims& b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i != axis && a[i] != b[i]) return false;
  }
  return true;
}

Array join(std::string_view op, std::span<const Array> arrays, std::int64_t given_axis,
           const Out& out) {
  const Array& first = arrays.front();
  const std::size_t axis = resolve_axis(op, given_axis, first.ndim());
  if (!out && axis == 0) {
    if (std::optional<Array> result = concat_fast_path(arrays)) return *std::move(result);
  }
  Result result{op, first.device(), first.dtype(), first.shape(), first.memory_order()};
  result.shape[axis] = 0;
  Reads reads;
  for (const Array& x : arrays) {
    if (!differ_only_along(axis, x.shape(), first.shape())) {
      fail<ValueError>(op, ": shapes ", first.shape(), " and ", x.shape(),
                       " may differ only along axis ", axis);
    }
    if (__builtin_add_overflow(result.shape[axis], x.shape()[axis], &result.shape[axis])) {
      fail<ValueError>(op, ": the result is too large: over 2^63 elements");
    }
    result.dtype = promote(result.dtype, x.dtype());
    reads.arrays.push_back(&x);
  }
  return deliver(result, reads, out, [&](const Array& target) {
    std::int64_t start = 0;
    for (const Array& x : arrays) {
      assign(slice_axis(target, axis, start, x.shape()[axis]), x, op);
      start += x.shape()[axis];
    }
  });
}

}  // namespace

Array copy(const Array& x, Order order, const Out& out) {
  if (!out && order != Order::column_major) {
    if (std::optional<Array> result = cast_fast_path(x, x.dtype())) return *std::move(result);
  }
  Expression e("copy");
  if (out || order == Order::keep) return e.evaluate(e.load(x), out);
  Result result{"copy", x.device(), x.dtype(), x.shape(), all_axes(x.ndim())};
  if (order == Order::column_major) std::ranges::reverse(result.order);
  return e.evaluate(e.load(x), result.allocate());
}

Array astype(const Array& x, DType dtype, const Out& out) {
  if (!out) {
    if (std::optional<Array> result = cast_fast_path(x, dtype)) return *std::move(result);
  }
  Expression e("astype");
  return e.evaluate(cast(e.load(x), dtype), out);
}

Array as_dtype(const Array& x, DType dtype) { return x.dtype() == dtype ? x : astype(x, dtype); }

Array to_device(const Array& x, Device device) {
  if (x.device() == device) return x;
  if (x.is_traced()) {
    fail<TypeError>("a compiled function runs on one device, so a traced array cannot move from ",
                    x.device(), " to ", device, "; move it outside, or give compile() a device");
  }
  if (!x.device().is_cpu() && !device.is_cpu()) return to_device(to_device(x, kCpu), device);
  if (Live::active() != nullptr) return Live::active()->transfer(x, device);
  Array moved = empty_like(x, x.dtype(), device);
  if (x.size() == 0) return moved;
  const Array source = x.is_dense() ? x : copy(x);
  Context& gpu = context(device.is_cpu() ? x.device() : device);
  const auto transfer = [&] {
    if (device.is_cpu()) {
      gpu.backend().download(moved.data<void>(), source.buffer(), x.nbytes());
    } else {
      gpu.backend().upload(moved.buffer().handle, source.data<void>(), x.nbytes());
    }
  };
  Profile::any_is_open() ? Profile::transfer(gpu, source, transfer) : transfer();
  return moved;
}

void assign(const Array& target, const Value& value, std::string_view op) {
  if (assign_fast_path(target, value)) return;
  check_writable(op, "the target", target);
  Expression e(op);
  if (value.array() == nullptr) {
    e.store(cast(e.load(value, target.dtype()), target.dtype()), target);
    return;
  }
  Array source = *value.array();
  check_same_device(op, target.device(), source.device());
  while (source.ndim() > target.ndim() && source.shape()[0] == 1) source = squeeze(source, Dims{0});
  if (!can_broadcast(source.shape(), target.shape())) {
    fail<ValueError>(op, ": shape ", value.array()->shape(), " cannot be broadcast to ",
                     target.shape());
  }
  // `a[i] += 1` ends by assigning a view to itself.
  if (!is_same_view(source, target)) e.store(cast(e.load(source), target.dtype()), target);
}

void assign_where(const Array& target, const Array& mask, const Value& value) {
  check_writable("assign", "the target", target);
  if (mask.ndim() > target.ndim() || mask.shape() != slice(target.shape(), 0, mask.ndim())) {
    fail<IndexError>("assign: a mask of shape ", mask.shape(),
                     " must match the leading axes of shape ", target.shape());
  }
  const std::size_t trailing = target.ndim() - mask.ndim();
  if (const Array* x = value.array();
      x != nullptr &&
      !can_broadcast(x->shape(), slice(target.shape(), mask.ndim(), target.ndim()))) {
    fail<ValueError>("assign: shape ", x->shape(),
                     " cannot be broadcast to what the mask selects of ", target.shape());
  }
  const Array condition = mask.view(target.shape(), joined(mask.strides(), Dims(trailing, 0)));
  const DType dtype = target.dtype();
  Expression e("assign");
  const Term old = e.load(target, dtype);
  const Term chosen = e.load(condition, DType::bool_);
  e.evaluate(cast(select(chosen, e.load(value, dtype), old), dtype), target);
}

Array concat(std::span<const Array> arrays, std::optional<std::int64_t> axis, const Out& out) {
  if (arrays.empty()) fail<ValueError>("concat: needs at least one array");
  if (axis) return join("concat", arrays, *axis, out);
  std::vector<Array> flat;
  for (const Array& x : arrays) flat.push_back(reshape(x, {-1}));
  return join("concat", flat, 0, out);
}

Array stack(std::span<const Array> arrays, std::int64_t axis, const Out& out) {
  if (arrays.empty()) fail<ValueError>("stack: needs at least one array");
  resolve_axis("stack", axis, arrays[0].ndim() + 1);
  std::vector<Array> expanded;
  expanded.reserve(arrays.size());
  for (const Array& x : arrays) {
    check_same_shape("stack", arrays[0], x);
    expanded.push_back(expand_dims(x, {axis}));
  }
  return join("stack", expanded, axis, out);
}

Array take_labelled(const Array& x, const Array& labels) {
  const Array positions = as_indices("take", labels);
  Array picked = empty(labels.shape(), x.dtype(), x.device());
  Launch(Gather{x.shape()[1], x.strides()[1], true})
      .output(picked)
      .input(select_axes(x, other_axes({1}, x.ndim())))
      .input(positions)
      .run();
  return picked;
}

Array take(const Array& x, const Array& indices, std::optional<std::int64_t> given_axis,
           const Out& out) {
  if (!given_axis) return take(reshape(x, {-1}), indices, 0, out);
  const std::size_t axis = resolve_axis("take", *given_axis, x.ndim());
  // Here a bool counts as 0 or 1, though in a subscript it is a mask.
  const Array positions = indices.dtype() == DType::bool_ ? as_dtype(indices, DType::int32)
                                                          : as_indices("take", indices);
  const Dims shape = spliced(x.shape(), axis, indices.shape(), 1);
  const Gather gather{x.shape()[axis], x.strides()[axis]};
  if (gather.extent == 0 && indices.size() > 0) {
    fail<IndexError>("take: axis ", axis, " of shape ", x.shape(), " has no elements to take");
  }
  const Result result{"take", x.device(), x.dtype(), shape,
                      indices.ndim() == 1 ? x.memory_order() : Dims{}};
  const Reads reads{.arrays = {&x, &positions}, .may_fault = true};
  return deliver(result, reads, out, [&](const Array& target) {
    Launch(gather)
        .output(target)
        .input(x.view(shape, spliced(x.strides(), axis, Dims(indices.ndim(), 0), 1)))
        .input(positions.view(shape, spliced(Dims(x.ndim(), 0), axis, positions.strides(), 1)))
        .run();
  });
}

}  // namespace nk
