#include "ops/arrays/rearrange.h"

#include <algorithm>
#include <limits>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

// (a + b) modulo `extent`, for `a` in [0, extent).
std::int64_t add_around(std::int64_t a, std::int64_t b, std::int64_t extent) {
  if (extent == 0) return 0;
  b %= extent;
  const std::int64_t sum = a + (b > 0 ? b - extent : b);
  return sum < 0 ? sum + extent : sum;
}

// Each shifted axis cuts the array in two, and each block is one copy.
void roll_into(const Array& target, const Array& x, const Dims& shifts, std::size_t axis = 0) {
  if (axis == x.ndim()) return assign(target, x, "roll");
  const std::int64_t shift = shifts[axis];
  const std::int64_t rest = x.shape()[axis] - shift;
  roll_into(slice_axis(target, axis, shift, rest), slice_axis(x, axis, 0, rest), shifts, axis + 1);
  if (shift == 0) return;
  roll_into(slice_axis(target, axis, 0, shift), slice_axis(x, axis, rest, shift), shifts, axis + 1);
}

Array roll_flat(const Array& x, const Dims& shifts, const Out& out) {
  std::int64_t total = 0;
  for (const std::int64_t shift : shifts) total = add_around(total, shift, x.size());
  const Result result{"roll", x.device(), x.dtype(), x.shape()};
  return deliver(result, {{&x}}, out, [&](const Array& target) {
    const std::optional<Array> view = reshaped_view(target, {x.size()});
    const Array flat = view ? *view : empty({x.size()}, x.dtype(), x.device());
    roll_into(flat, reshape(x, {x.size()}), {total});
    if (!view) assign(target, reshape(flat, x.shape()), "roll");
  });
}

// Keeps the elements whose column, compared with that of diagonal `k` in their row, gives true.
Array triangle(std::string_view op, ScalarOp comparison, const Array& x, std::int64_t k,
               const Out& out) {
  if (x.ndim() == 0) fail<ValueError>(op, ": needs at least 1 dimension, not shape ", x.shape());
  const std::int64_t width = x.shape().back();
  if (x.ndim() == 1) return triangle(op, comparison, broadcast_to(x, {width, width}), k, out);
  Expression e(op);
  if (x.size() == 0) return e.evaluate(e.load(x), out);

  const std::int64_t height = x.shape()[x.ndim() - 2];
  k = std::clamp(k, -height, width);
  const bool is_long = std::max(height, width) > std::numeric_limits<std::int32_t>::max() / 2;
  const DType index = is_long ? DType::int64 : DType::int32;
  const Array diagonal = expand_dims(arange(k, k + height, 1, index, x.device()), {1});
  const Array column = arange(0, width, 1, index, x.device());
  const Term value = e.load(x, x.dtype());
  const Term place = e.load(column);
  const Term kept = apply(comparison, place, e.load(diagonal));
  return e.evaluate(cast(select(kept, value, e.factor(0, x.dtype())), x.dtype()), out);
}

}  // namespace

Array roll(const Array& x, const Dims& shifts, const Axes& axes, const Out& out) {
  if (!axes) return roll_flat(x, shifts, out);
  if (shifts.size() != axes->size() && shifts.size() != 1 && axes->size() != 1) {
    fail<ValueError>("roll: shifts ", shifts, " do not match axes ", *axes);
  }
  Dims totals(x.ndim(), 0);
  for (std::size_t i = 0; i < (axes->size() == 1 ? shifts : *axes).size(); ++i) {
    const std::size_t axis = resolve_axis("roll", (*axes)[i % axes->size()], x.ndim());
    totals[axis] = add_around(totals[axis], shifts[i % shifts.size()], x.shape()[axis]);
  }
  const Result result{"roll", x.device(), x.dtype(), x.shape(), x.memory_order()};
  return deliver(result, {{&x}}, out, [&](const Array& target) { roll_into(target, x, totals); });
}

std::vector<Array> split(const Array& x, std::int64_t sections, std::int64_t axis) {
  const std::int64_t extent = x.shape()[resolve_axis("split", axis, x.ndim())];
  if (sections <= 0 || extent % sections != 0) {
    fail<ValueError>("split: axis ", axis, " of shape ", x.shape(), " does not divide into ",
                     sections, " equal sections");
  }
  // An empty or broadcast array divides into any number, whose views would fill the host's memory.
  constexpr std::int64_t kMostSections = 1 << 24;
  if (sections > kMostSections) {
    fail<MemoryError>("split: cannot list ", sections, " sections; the most is ", kMostSections);
  }
  std::vector<std::int64_t> positions(sections - 1);
  for (std::int64_t i = 1; i < sections; ++i) positions[i - 1] = extent / sections * i;
  return split_at(x, positions, axis);
}

std::vector<Array> split_at(const Array& x, std::span<const std::int64_t> positions,
                            std::int64_t given_axis) {
  const std::size_t axis = resolve_axis("split", given_axis, x.ndim());
  const std::int64_t extent = x.shape()[axis];
  std::vector<Array> parts;
  std::int64_t start = 0;
  for (std::size_t i = 0; i <= positions.size(); ++i) {
    const std::int64_t given = i < positions.size() ? positions[i] : extent;
    const auto stop = std::clamp<std::int64_t>(given < 0 ? given + extent : given, 0, extent);
    parts.push_back(slice_axis(x, axis, start, std::max<std::int64_t>(stop - start, 0)));
    start = stop;
  }
  return parts;
}

Array tril(const Array& x, std::int64_t k, const Out& out) {
  return triangle("tril", ScalarOp::less_equal, x, k, out);
}

Array triu(const Array& x, std::int64_t k, const Out& out) {
  return triangle("triu", ScalarOp::greater_equal, x, k, out);
}

}  // namespace nk
