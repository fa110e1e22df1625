#include "ops/arrays/rearrange.h"

#include <algorithm>

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "core/support/error.h"
#include "ops/arrays/pad.h"
#include "ops/lowering/shapes.h"
#include "ops/math/scan.h"

namespace nk::python {
namespace {

bool has_items(py::handle object) {
  return is_list(object) || (is_ndarray(object) && object.attr("ndim").cast<int>() > 0);
}

std::vector<py::object> items_of(py::handle object) {
  std::vector<py::object> items;
  for (const py::handle item : object) items.push_back(py::reinterpret_borrow<py::object>(item));
  return items;
}

// An argument broadcast to a (before, after) pair for each axis, and flattened.
std::vector<py::object> pairs_of(const Argument& argument, std::size_t rank) {
  const auto broadcast = [&](py::handle object, std::size_t count) {
    std::vector<py::object> items =
        has_items(object) ? items_of(object) : items_of(py::make_tuple(object));
    if (items.size() == 1) return std::vector(count, items[0]);
    if (items.size() != count) {
      fail<ValueError>(argument.op, ": ", argument.name, "=",
                       std::string(py::repr(argument.object)),
                       " must be one value, one pair, or a pair for each of ", rank, " axes");
    }
    return items;
  };
  // NumPy's arrays count as lists here, so their numbers go with any device.
  auto given = py::reinterpret_borrow<py::object>(argument.object);
  if (is_ndarray(given)) given = given[py::tuple()];
  const bool is_nested = has_items(given) && std::ranges::any_of(items_of(given), has_items);
  std::vector<py::object> flat;
  for (const py::object& pair :
       is_nested ? broadcast(given, rank) : broadcast(py::make_tuple(given), rank)) {
    for (py::object& item : broadcast(pair, 2)) flat.push_back(std::move(item));
  }
  return flat;
}

// Takes NumPy's {axis: widths} too.
std::vector<py::object> widths_of(Argument argument, std::size_t rank) {
  if (!py::isinstance<py::dict>(argument.object)) return pairs_of(argument, rank);
  std::vector<py::object> flat(2 * rank, py::int_(0));
  for (const auto [key, widths] : py::reinterpret_borrow<py::dict>(argument.object)) {
    const std::size_t axis = resolve_axis("pad", Argument{"pad", "an axis", key}.integer(), rank);
    argument.object = widths;
    std::ranges::move(pairs_of(argument, 1), flat.begin() + 2 * axis);
  }
  return flat;
}

py::object pad_array(Call& call) {
  const Array x = call.array("x");
  const auto mode = call["mode"].choice<PadMode>({{"constant", PadMode::constant},
                                                  {"edge", PadMode::edge},
                                                  {"reflect", PadMode::reflect},
                                                  {"wrap", PadMode::wrap}});
  const Argument constants = call["constant_values"];
  if (mode != PadMode::constant && !constants.is_none()) {
    fail<ValueError>("pad: constant_values needs mode='constant'");
  }
  const std::vector<py::object> widths = widths_of(call["pad_width"], x.ndim());
  std::vector<py::object> values;
  if (!constants.is_none()) values = pairs_of(constants, x.ndim());

  std::vector<Padding> paddings(x.ndim());
  for (std::size_t i = 0; i < widths.size(); ++i) {
    paddings[i / 2].widths[i % 2] = Argument{"pad", "a width", widths[i]}.integer();
    if (!values.empty()) paddings[i / 2].values[i % 2] = call.value(values[i]);
  }
  const Out out = call.out();
  call.expect_long_work();
  return call.compute_array([&] { return pad(x, paddings, mode, out); });
}

py::object split_array(Call& call) {
  const Array x = call.owned_array("x");
  const Argument cuts = call["indices_or_sections"];
  const std::int64_t axis = call["axis"].integer();
  std::vector<Array> parts;
  if (has_items(cuts.object)) {
    std::vector<std::int64_t> positions;
    for (const py::handle item : cuts.object) {
      positions.push_back(Argument{"split", "an index", item}.integer());
    }
    parts = split_at(x, positions, axis);
  } else {
    parts = split(x, cuts.integer(), axis);
  }
  py::list results;
  for (Array& part : parts) results.append(call.to_result(std::move(part), false));
  return results;
}

void define_triangle(py::module_& module, std::string_view name, std::string_view side,
                     Array (*triangle)(const Array&, std::int64_t, const Out&)) {
  define(module, text(name, "(x, /, *, k=0, out=None)"),
         text("Each matrix with zeros ", side, " its diagonal k; k > 0 is above the main one."),
         [triangle](Call& call) {
           const Array x = call.array("x");
           const std::int64_t k = call["k"].integer();
           const Out out = call.out();
           if (x.ndim() == 1) call.expect_long_work();
           return call.compute_array([&] { return triangle(x, k, out); });
         });
}

}  // namespace

void bind_rearrangements(py::module_& module) {
  define(module, "pad(x, /, pad_width, *, mode='constant', constant_values=None, out=None)",
         "x extended by a constant (0 by default), or with mode 'edge', 'reflect' or 'wrap'.",
         pad_array);
  define(module, "roll(x, /, shift, axis=None, *, out=None)",
         "The elements moved around along axis, or in row-major order if axis is None.",
         [](Call& call) {
           const Array x = call.array("x");
           const Dims shifts = call["shift"].dims();
           const Axes axes = call["axis"].axes();
           const Out out = call.out();
           return call.compute_array([&] { return roll(x, shifts, axes, out); });
         });
  define(module, "split(x, /, indices_or_sections, axis=0)",
         "A list of views along axis: that many equal ones, or those between the indices.",
         split_array);
  define_triangle(module, "tril", "above", tril);
  define_triangle(module, "triu", "below", triu);
  define(module, "cumulative_sum(x, /, axis=None, *, dtype=None, include_initial=False, out=None)",
         "The running sums along axis, which a vector need not name.", [](Call& call) {
           const Array x = call.array("x");
           const ScanOptions options{call["axis"].optional(&Argument::integer),
                                     call["dtype"].optional(&Argument::dtype),
                                     call["include_initial"].flag(), call.out()};
           return call.compute_array([&] { return cumulative_sum(x, options); });
         });
}

}  // namespace nk::python
