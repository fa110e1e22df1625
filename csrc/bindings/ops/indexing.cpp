// The primitives of which Python composes the functions that sort, search, select and accumulate.

#include "bindings/array/subscript.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/indexing/along.h"
#include "ops/indexing/masks.h"
#include "ops/indexing/order.h"
#include "ops/indexing/strided.h"
#include "ops/lowering/shapes.h"
#include "ops/math/accumulate.h"

namespace nk::python {
namespace {

py::object sort_along(Call& call) {
  const Array x = call.array("x");
  const std::string op = py::str(call["name"].object);
  const std::int64_t axis = call["axis"].integer();
  using enum Sort::Gives;
  Sort how{
      call["gives"].choice<Sort::Gives>({{"values", values}, {"indices", indices}, {"both", both}}),
      call["descending"].flag(), call["first"].integer(), call["pivots"].axes().value_or(Dims{})};
  const std::optional<std::int64_t> count = call["count"].optional(&Argument::integer);
  if (!how.pivots.empty() && (how.gives == both || how.descending || count))
    fail<ValueError>(op, ": a partition is ascending and whole, and gives values or indices");
  const std::vector<Array> outputs = call.run([&] { return sort(op, x, axis, how, count); });
  return outputs.size() == 1 ? call.to_result(outputs[0], false)
                             : call.to_results({outputs[0], outputs[1]});
}

py::object nonzero(Call& call) {
  const Array x = call.array("x");
  const bool is_flat = call["flat"].flag();
  const Array mask = call.run([&] { return as_dtype(x, DType::bool_); });
  const std::int64_t count = read_true_count(call, mask);
  if (is_flat) return call.compute_array([&] { return true_positions(mask, count); });
  if (x.ndim() == 0) fail<ValueError>("nonzero: needs at least 1 dimension; use atleast_1d");
  py::list indices;
  for (const Array& index : call.run([&] { return true_indices(mask, count); }))
    indices.append(call.to_result(index, false));
  return py::tuple(indices);
}

py::object combine_at(Call& call) {
  using enum Scatter::Combine;
  const auto combine = call["how"].choice<Scatter::Combine>(
      {{"add", add}, {"multiply", multiply}, {"max", max}, {"min", min}});
  if (as_array(call["x"].object) == nullptr) call["x"].refuse("an nk.Array");
  call.stay_with(*as_array(call["x"].object));
  const Array x = call.array("x");
  const Value value = call.value(call["value"].object, x.dtype());
  const Subscript subscript(call, x);
  Selection chosen = subscript.selection();
  if (!subscript.has_arrays()) {
    // One position, on an axis of its own.
    chosen = {expand_dims(chosen.x, {0}), {0}, {zeros({}, DType::int32, x.device())}};
  }
  call.run([&] { scatter(chosen, value, combine); });
  return py::none();
}

py::object view_by_steps(Call& call) {
  const Array x = call.owned_array("x");
  std::vector<Dims> steps;
  for (const py::handle step : call["steps"].object)
    steps.push_back(Argument{call.op(), "steps", step}.dims());
  const Array view = affine_view(x, call["shape"].dims(), steps, call["start"].dims());
  return call.to_result(call["writable"].flag() ? view : view.read_only(), false);
}

}  // namespace

void bind_indexing_primitives(const py::module_& scope) {
  define(
      scope,
      "sort(name, x, axis, /, *, gives='values', descending=False, first=0, count=None, "
      "pivots=None)",
      "The values, the indices or both of a stable sort: count ranks from first, or a partition.",
      sort_along);
  define(scope, "search(table, x, /, *, right=False)",
         "Where each value belongs in a sorted vector.", [](Call& call) {
           const Array table = call.array("table");
           const Array x = call.array("x");
           const bool right = call["right"].flag();
           return call.compute([&] { return searchsorted(table, x, right); });
         });
  define(scope, "take_along(x, indices, axis, /)", "For each index, that element of its own lane.",
         [](Call& call) {
           const Array x = call.array("x");
           const Array indices = call.array("indices");
           const std::int64_t axis = call["axis"].integer();
           return call.compute_array([&] { return take_along(x, indices, axis); });
         });
  define(scope, "checked(indices, extent, /)",
         "The indices. One outside [0, extent) is a ValueError, on a GPU at the next read.",
         [](Call& call) {
           const Array indices = call.array("indices");
           const std::int64_t extent = call["extent"].integer();
           return call.compute([&] { return checked_indices(indices, extent); });
         });
  define(scope, "nonzero(x, /, *, flat=False)",
         "The indices, or the flat positions, of what is not 0.", nonzero);
  define(scope, "combine_at(x, key, value, how, /)",
         "Combines value into x[key], once for each time that an element is named.", combine_at);
  define(scope,
         "accumulate(name, x, how, /, *, axis=None, dtype=None, include_initial=False, out=None)",
         "The running sum, product, maximum or minimum along axis.", [](Call& call) {
           const std::string op = py::str(call["name"].object);
           const Array x = call.array("x");
           const auto how = call["how"].choice<Reduction>({{"add", Reduction::sum},
                                                           {"multiply", Reduction::prod},
                                                           {"max", Reduction::max},
                                                           {"min", Reduction::min}});
           const ScanOptions options{call["axis"].optional(&Argument::integer),
                                     call["dtype"].optional(&Argument::dtype),
                                     call["include_initial"].flag(), call.out()};
           return call.compute_array([&] { return accumulate(op, how, x, options); });
         });
  define(scope, "affine_view(x, shape, steps, start, /, *, writable=False)",
         "A view whose axis i steps along each axis j of x by steps[i][j], from the index start.",
         view_by_steps);
  define(scope, "view_as(x, dtype, /)", "The same bytes as another dtype.", [](Call& call) {
    const Array x = call.owned_array("x");
    return call.to_result(view_as(x, call["dtype"].dtype()), false);
  });
}

}  // namespace nk::python
