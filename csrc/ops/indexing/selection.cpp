#include "ops/indexing/selection.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/overlap.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/parts.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"
#include "ops/math/elementwise.h"

namespace nk {
namespace {

constexpr std::int64_t kLargestInt32 = std::numeric_limits<std::int32_t>::max();

// The shape that the indices share. Refuses what can be refused without their values.
Dims index_shape(const Selection& s) {
  Dims shape;
  for (const Array& index : s.indices) {
    check_same_device("index", s.x.device(), index.device());
    try {
      shape = broadcast_shapes("index", shape, index.shape());
    } catch (const ValueError&) {
      fail<IndexError>("index: arrays of shapes ", shape, " and ", index.shape(),
                       " cannot be broadcast together");
    }
  }
  for (const std::int64_t axis : s.axes) {
    if (s.x.shape()[axis] == 0 && element_count(shape) > 0)
      fail<IndexError>("index: an axis of length 0 in shape ", s.x.shape(),
                       " has no elements to choose");
  }
  return shape;
}

// start + the sum of each checked index times its weight, which must lie in [0, count). With
// `marks_faults`, an index out of range gives `count`, and not the place of index 0.
Array weighted_sum(const Selection& s, const Dims& weights, std::int64_t start, std::int64_t count,
                   bool marks_faults = false) {
  // Keeps each kernel within the inputs that every device can bind.
  constexpr std::size_t kIndicesPerKernel = 3;
  const DType dtype = count < kLargestInt32 / 2 ? DType::int32 : DType::int64;
  std::optional<Array> sum;
  for (std::size_t first = 0; first < s.indices.size(); first += kIndicesPerKernel) {
    const std::size_t end = std::min(first + kIndicesPerKernel, s.indices.size());
    std::vector<Array> indices;
    for (std::size_t i = first; i < end; ++i) indices.push_back(as_indices("index", s.indices[i]));
    Expression e("index");
    Term total = sum ? e.load(*sum) : e.factor(start, dtype);
    for (std::size_t i = first; i < end; ++i) {
      const std::int64_t extent = s.x.shape()[s.axes[i]];
      const Array& index = indices[i - first];
      const Term given = e.load(index, extent > kLargestInt32 ? DType::int64 : index.dtype());
      total = total + cast(apply(ScalarOp::wrap_index, given, extent - 1), dtype) * weights[i];
      if (marks_faults) {
        const Term is_valid = apply(ScalarOp::logical_and, given < extent, given >= -extent);
        total = apply(ScalarOp::minimum, select(is_valid, total, e.factor(count, dtype)), count);
      }
    }
    sum = e.evaluate(total);
  }
  return *sum;
}

// Row-major in the indexed axes, as a vector.
Array flat_positions(const Selection& s) {
  if (s.indices.size() == 1) return reshape(as_indices("index", s.indices[0]), {-1});
  const Dims extents = select(s.x.shape(), s.axes);
  // A GPU goes on after a fault.
  const bool marks_faults = !s.x.device().is_cpu();
  return reshape(
      weighted_sum(s, contiguous_strides(extents), 0, element_count(extents), marks_faults), {-1});
}

// Of `dtype`, and with the axes that Scatter takes: those of a slice, then one for the positions.
Array values_to_scatter(const Selection& s, const Value& value, DType dtype,
                        const Dims& slice_shape, const Dims& indices) {
  const Dims shape = spliced(slice_shape, s.place, indices);
  Array values =
      value.array() != nullptr ? *value.array() : full({}, value, s.x.dtype(), s.x.device());
  check_same_device("assign", s.x.device(), values.device());
  const Dims given = values.shape();
  while (values.ndim() > shape.size() && values.shape()[0] == 1) values = squeeze(values, Dims{0});
  if (!can_broadcast(values.shape(), shape)) {
    fail<ValueError>("assign: shape ", given, " cannot be broadcast to the ", shape,
                     " that the index selects");
  }
  values = as_dtype(values, dtype);
  if (may_overlap(values, s.x)) values = copy(values);
  values = values.view(shape, broadcast_strides(values, shape));
  const Dims index_axes = slice(all_axes(shape.size()), s.place, s.place + indices.size());
  return reshape(select_axes(values, joined(other_axes(index_axes, shape.size()), index_axes)),
                 joined(slice_shape, {element_count(indices)}));
}

}  // namespace

Array as_indices(std::string_view op, const Array& indices) {
  if (!is_integer(indices.dtype())) {
    fail<TypeError>(op, ": indices must be integers, not ", indices.dtype());
  }
  // A wrapping cast would turn the largest values into valid negative indices.
  if (indices.dtype() == DType::uint64) {
    return apply(ScalarOp::minimum, indices, std::numeric_limits<std::int64_t>::max())
        .reinterpreted(DType::int64);
  }
  return as_dtype(indices, promote(indices.dtype(), DType::int32));
}

Array gather(const Selection& s) {
  const Dims indices = index_shape(s);
  if (s.indices.size() == 1 && static_cast<std::size_t>(s.axes[0]) == s.place &&
      s.x.shape()[s.axes[0]] > 0)
    return take(s.x, s.indices[0], s.axes[0]);
  const Array slices = select_axes(s.x, other_axes(s.axes, s.x.ndim()));
  const Dims shape = spliced(slices.shape(), s.place, indices);
  Array result = Result{"index", s.x.device(), s.x.dtype(), shape}.allocate();
  if (element_count(indices) == 0) return result;

  // The indexed axes are taken as one, whose steps reach all of their elements.
  const Array indexed = select_axes(s.x, s.axes);
  std::int64_t step = 0;
  Dims weights = indexed.strides();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (indexed.shape()[i] == 1) weights[i] = 0;
    step = std::gcd(step, weights[i]);
  }
  for (std::int64_t& weight : weights) weight /= std::max<std::int64_t>(step, 1);
  const auto [lowest, highest] = reach(indexed.shape(), weights);
  const std::int64_t extent = highest - lowest + 1;
  const Array offsets = weighted_sum(s, weights, -lowest, extent);
  Launch(Gather{extent, step})
      .output(result)
      .input(s.x.view(shape, spliced(slices.strides(), s.place, Dims(indices.size(), 0)),
                      lowest * step))
      .input(offsets.view(shape, spliced(Dims(slices.ndim(), 0), s.place, offsets.strides())))
      .run();
  return result;
}

void scatter(const Selection& s, const Value& value, Scatter::Combine combine) {
  check_writable("assign", "the target", s.x);
  const Dims indices = index_shape(s);
  const Dims slice_axes = other_axes(s.axes, s.x.ndim());
  DType dtype = s.x.dtype();
  if (combine != Scatter::Combine::assign && combine != Scatter::Combine::add)
    check_real("at", dtype);
  if (combine != Scatter::Combine::assign)
    dtype = dtype == DType::bool_ ? DType::int32 : compute_dtype(dtype);
  const Array values = values_to_scatter(s, value, dtype, select(s.x.shape(), slice_axes), indices);
  if (element_count(indices) == 0) return;
  Array positions = flat_positions(s);
  if (may_overlap(positions, s.x)) positions = copy(positions);
  const Array target = as_dtype(s.x, dtype);
  // Complex numbers are added as slices of two real ones.
  const auto as_terms = [&](const Array& x) {
    if (!is_complex(dtype) || combine == Scatter::Combine::assign) return x;
    return select_axes(as_real(x),
                       joined({static_cast<std::int64_t>(x.ndim())}, all_axes(x.ndim())));
  };
  Launch(Scatter{combine, s.distinct || positions.size() == 1})
      .output(as_terms(select_axes(target, joined(slice_axes, s.axes))))
      .input(positions)
      .input(as_terms(values))
      .run();
  if (dtype != s.x.dtype()) assign(s.x, target);
}

}  // namespace nk
