// nk.Array's subscripts, and the protocols of a sequence.

#include <pybind11/numpy.h>

#include "bindings/array/subscript.h"
#include "bindings/calls/numpy.h"
#include "bindings/calls/real_cast.h"
#include "bindings/compile/subscript_shortcuts.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"

namespace nk::python {
namespace {

py::object get_item(Call& call) {
  call.stay_with(*as_array(call["self"].object));
  const Array self = call.array("self");
  const Subscript subscript(call, self);
  if (!subscript.has_arrays() && !subscript.is_element())
    return call.to_result(subscript.view(), false);
  Array result = subscript.read();
  if (graph::Recorder* recorder = graph::Recorder::active();
      recorder != nullptr && subscript.has_only_scalars() && !subscript.is_element()) {
    recorder->note_copied_view(result, self);
  }
  return call.to_result(std::move(result), subscript.is_element());
}

py::object set_item(Call& call) {
  call.stay_with(*as_array(call["self"].object));
  const Array self = call.array("self");
  // xarray gives a scalar the dimensions of its target.
  const py::handle given = call["value"].object;
  const bool is_one =
      is_plain_ndarray(given) && py::reinterpret_borrow<py::array>(given).size() == 1;
  const Value value = is_one ? call.uploaded_value("value") : call.value(given, self.dtype());
  Subscript(call, self).assign(source_of_cast(value, self.dtype()));
  return py::none();
}

py::object length(Call& call) {
  const Array& self = *as_array(call["self"].object);
  if (self.ndim() == 0) fail<TypeError>("a 0-d array has no length and cannot be iterated");
  return py::int_(self.shape()[0]);
}

}  // namespace

void bind_indexing(py::module_& module) {
  const py::object array = module.attr("Array");
  define(array, "__getitem__(self, key, /)", "", get_item);
  define(array, "__setitem__(self, key, value, /)", "", set_item);
  add_subscript_shortcuts();
  define(array, "__len__(self, /)", "", length);
  // Not left to __getitem__, by which a 0-d array would pass for an empty one.
  const py::module_ builtins = py::module_::import("builtins");
  const py::object map = builtins.attr("map");
  const py::object range = builtins.attr("range");
  const py::object getitem = py::module_::import("operator").attr("getitem");
  define(array, "__iter__(self, /)", "", [map, range, getitem](Call& call) {
    const py::object get = checked(PyMethod_New(getitem.ptr(), call["self"].object.ptr()));
    return map(get, range(length(call)));
  });
  define(array, "__contains__(self, value, /)", "", [](Call& call) {
    const py::object equal =
        checked(PyObject_RichCompare(call["self"].object.ptr(), call["value"].object.ptr(), Py_EQ));
    return py::bool_(py::hasattr(equal, "any") ? equal.attr("any")() : equal);
  });
}

}  // namespace nk::python
