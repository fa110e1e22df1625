// nk.Array's subscripts: NumPy's basic indexing, one integer array, and assignment through a mask.

#include <algorithm>

#include "bindings/call.h"
#include "bindings/numpy.h"
#include "bindings/tracing.h"
#include "core/error.h"
#include "ops/axis_views.h"
#include "ops/copies.h"
#include "ops/shapes.h"
#include "ops/views.h"

namespace nk::python {
namespace {

bool is_array_index(py::handle item) {
  return as_array(item) != nullptr || is_list(item) ||
         (is_ndarray(item) && item.attr("ndim").cast<int>() > 0);
}

// A subscript applied as far as a view can go.
class Subscript {
 public:
  Subscript(Call& call, const Array& x) : view(x) {
    const py::handle key = call["key"].object;
    const py::tuple items =
        PyTuple_Check(key.ptr()) ? py::reinterpret_borrow<py::tuple>(key) : py::make_tuple(key);
    std::size_t unnamed = count_unnamed_axes(x, items);
    for (const py::handle item : items) {
      const bool picks = !item.is_none() && !item.is(py::ellipsis()) && !PySlice_Check(item.ptr());
      if (picks && !follows_pick_) ++pick_groups_;
      follows_pick_ = picks;
      if (item.is_none()) {
        view = expand_dims(view, {static_cast<std::int64_t>(axis_++)});
      } else if (item.is(py::ellipsis())) {
        axis_ += std::exchange(unnamed, 0);
        has_ellipsis_ = true;
      } else if (!picks) {
        slice(item);
      } else if (is_array_index(item)) {
        remember_indices(call.indices(item));
      } else {
        pick(item);
      }
    }
  }

  // The elements selected: a view, but a copy for one element or an integer array.
  Array read() const {
    if (!indices) return view.ndim() == 0 && !has_ellipsis_ ? copy(view) : view;
    if (pick_groups_ == 1) return take(view, *indices, index_axis_);
    // NumPy puts the array's axes first when a slice lies between it and an integer.
    const Dims first{index_axis_};
    return take(select_axes(view, joined(first, other_axes(first, view.ndim()))), *indices, 0);
  }

  Array view;
  std::optional<Array> indices;

 private:
  static std::size_t count_unnamed_axes(const Array& x, const py::tuple& items) {
    std::size_t named = 0;
    int ellipses = 0;
    for (const py::handle item : items) {
      if (item.is(py::ellipsis()))
        ++ellipses;
      else if (!item.is_none())
        ++named;
    }
    if (ellipses > 1) fail<IndexError>("index: only one ellipsis (...) is allowed");
    if (named > x.ndim())
      fail<IndexError>("index: ", named, " indices are too many for shape ", x.shape());
    return x.ndim() - named;
  }

  void slice(py::handle item) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw py::error_already_set();
    const Py_ssize_t count = PySlice_AdjustIndices(view.shape()[axis_], &start, &stop, step);
    view = slice_axis(view, axis_++, start, count, step);
  }

  void pick(py::handle item) {
    if (PyIndex_Check(item.ptr()) == 0 || PyBool_Check(item.ptr())) {
      fail<IndexError>("index: must be an integer, a slice, None, ... or an integer array, not ",
                       type_name(item));
    }
    const Py_ssize_t index = PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError);
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    const std::int64_t extent = view.shape()[axis_];
    if (index < -extent || index >= extent) {
      fail<IndexError>("index: ", index, " is out of range for an axis of length ", extent);
    }
    view = squeeze(slice_axis(view, axis_, index < 0 ? index + extent : index, 1),
                   Dims{static_cast<std::int64_t>(axis_)});
  }

  void remember_indices(Array array) {
    if (array.dtype() == DType::bool_) {
      fail<IndexError>(
          "index: a mask can only be assigned through, alone, as in a[mask] = 0; "
          "use where() to select");
    }
    if (!is_integer(array.dtype())) fail<IndexError>("index: needs integers, not ", array.dtype());
    if (indices) fail<IndexError>("index: at most one integer array is supported");
    indices = std::move(array);
    index_axis_ = static_cast<std::int64_t>(axis_++);
  }

  std::size_t axis_ = 0;
  std::int64_t index_axis_ = 0;
  // Runs of neighbouring integers and integer arrays.
  int pick_groups_ = 0;
  bool follows_pick_ = false;
  bool has_ellipsis_ = false;
};

py::object get_item(Call& call) {
  const Subscript subscript(call, call.array("self"));
  const Array result = call.run([&] { return subscript.read(); });
  if (result.buffer().handle != subscript.view.buffer().handle) note_numpy_scalar(result);
  return call.to_result(result, false);
}

py::object set_item(Call& call) {
  const Array self = call.array("self");
  const Value value = call.value(call["value"].object, self.dtype());
  if (const py::handle key = call["key"].object; is_array_index(key) && !PyTuple_Check(key.ptr())) {
    if (const Array mask = call.indices(key); mask.dtype() == DType::bool_) {
      call.run([&] { assign_where(self, mask, value); });
      return py::none();
    }
  }
  const Subscript subscript(call, self);
  if (subscript.indices) {
    fail<IndexError>(
        "assign: only a basic index or a mask can be assigned to, not an integer array");
  }
  call.run([&] { assign(subscript.view, value); });
  return py::none();
}

py::object length(Call& call) {
  const Array self = call.array("self");
  if (self.ndim() == 0) fail<TypeError>("a 0-d array has no length and cannot be iterated");
  return py::int_(self.shape()[0]);
}

}  // namespace

void bind_indexing(py::module_& module) {
  const py::object array = module.attr("Array");
  define(array, "__getitem__(self, key, /)", "", get_item);
  define(array, "__setitem__(self, key, value, /)", "", set_item);
  define(array, "__len__(self, /)", "", length);
  // Not left to __getitem__, by which a 0-d array would pass for an empty one.
  define(array, "__iter__(self, /)", "", [](Call& call) {
    const py::module_ builtins = py::module_::import("builtins");
    return builtins.attr("map")(call["self"].object.attr("__getitem__"),
                                builtins.attr("range")(length(call)));
  });
  define(array, "__contains__(self, value, /)", "", [](Call& call) {
    const py::object equal =
        checked(PyObject_RichCompare(call["self"].object.ptr(), call["value"].object.ptr(), Py_EQ));
    return py::bool_(as_array(equal) != nullptr ? equal.attr("any")() : equal);
  });
}

}  // namespace nk::python
