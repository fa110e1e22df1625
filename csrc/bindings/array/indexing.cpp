// nk.Array's subscripts: NumPy's basic indexing, one integer array, and assignment through a mask.

#include <algorithm>

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "bindings/compile/subscript_shortcuts.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/shapes.h"

namespace nk::python {
namespace {

bool is_array_index(py::handle item) {
  return as_array(item) != nullptr || is_list(item) ||
         (is_ndarray(item) && item.attr("ndim").cast<int>() > 0);
}

bool is_integer_scalar(py::handle item) {
  return role_of(item).is_scalar && is_integer(as_array(item)->dtype());
}

// A subscript applied as far as a view can go.
class Subscript {
 public:
  Subscript(Call& call, const Array& x, bool is_written) : view(x), x_(x) {
    PyObject* key = call["key"].object.ptr();
    const std::span<PyObject* const> items =
        PyTuple_Check(key) ? items_in(key) : std::span(&key, 1);
    std::size_t unnamed = count_unnamed_axes(x, items);
    for (const py::handle item : items) {
      const bool picks = !item.is_none() && !item.is(py::ellipsis()) && !PySlice_Check(item.ptr());
      if (picks && !follows_pick_) ++pick_groups_;
      follows_pick_ = picks;
      if (item.is_none()) {
        add_axis(1, 0);
      } else if (item.is(py::ellipsis())) {
        keep_axes(std::exchange(unnamed, 0));
        has_ellipsis_ = true;
      } else if (!picks) {
        slice(item);
      } else if (const bool is_read =
                     is_integer_scalar(item) && (is_written || should_read(*as_array(item)));
                 !is_read && is_array_index(item)) {
        has_scalar_index = is_integer_scalar(item);
        remember_indices(call.indices(item));
      } else {
        pick(item);
      }
    }
    keep_axes(unnamed);
    if (shape_.size() > kMaxRank) check_shape("index", shape_, x.dtype());
    view = x.view(shape_, strides_, element_count(shape_) > 0 ? offset_ : 0);
  }

  bool is_element() const {
    return !has_ellipsis_ && view.ndim() == (indices ? 1 : 0) && (!indices || indices->ndim() == 0);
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
  // Whether those are a scalar, which in NumPy would have given a view.
  bool has_scalar_index = false;

 private:
  static std::size_t count_unnamed_axes(const Array& x, std::span<PyObject* const> items) {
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

  // A scalar acts as an integer. It is left on its device only where its value is not yet known, or
  // where waiting for it would gain nothing, since the result is a copy in any case.
  bool should_read(const Array& index) const {
    if (index.is_traced()) return is_tracing() && known_values(index).has_value();
    return x_.ndim() > 1 || index.device().is_cpu() || index.device() != x_.device();
  }

  void add_axis(std::int64_t extent, std::int64_t stride) {
    shape_.push_back(extent);
    strides_.push_back(stride);
  }

  void keep_axes(std::size_t count) {
    for (const std::size_t end = axis_ + count; axis_ < end; ++axis_)
      add_axis(x_.shape()[axis_], x_.strides()[axis_]);
  }

  void slice(py::handle item) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw py::error_already_set();
    const Py_ssize_t count = PySlice_AdjustIndices(x_.shape()[axis_], &start, &stop, step);
    const std::int64_t stride = x_.strides()[axis_++];
    offset_ += count > 0 ? start * stride : 0;
    add_axis(count, count > 1 ? step * stride : stride);
  }

  void pick(py::handle item) {
    if (PyIndex_Check(item.ptr()) == 0 || PyBool_Check(item.ptr())) {
      fail<IndexError>("index: must be an integer, a slice, None, ... or an integer array, not ",
                       type_name(item));
    }
    const Py_ssize_t index = PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError);
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    const std::int64_t extent = x_.shape()[axis_];
    if (index < -extent || index >= extent) {
      fail<IndexError>("index: ", index, " is out of range for an axis of length ", extent);
    }
    offset_ += (index < 0 ? index + extent : index) * x_.strides()[axis_++];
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
    index_axis_ = std::ssize(shape_);
    keep_axes(1);
  }

  const Array& x_;
  Dims shape_;
  Dims strides_;
  std::int64_t offset_ = 0;
  // The next axis of `x_`.
  std::size_t axis_ = 0;
  std::int64_t index_axis_ = 0;
  // Runs of neighbouring integers and integer arrays.
  int pick_groups_ = 0;
  bool follows_pick_ = false;
  bool has_ellipsis_ = false;
};

py::object get_item(Call& call) {
  call.stay_with(*as_array(call["self"].object));
  const Array self = call.array("self");
  const Subscript subscript(call, self, false);
  if (!subscript.indices && !subscript.is_element()) return call.to_result(subscript.view, false);
  Array result = call.run([&] { return subscript.read(); });
  if (subscript.has_scalar_index && !subscript.is_element())
    graph::Recorder::active()->note_copied_view(result, self);
  return call.to_result(std::move(result), subscript.is_element());
}

py::object set_item(Call& call) {
  call.stay_with(*as_array(call["self"].object));
  const Array self = call.array("self");
  const Value value = call.value(call["value"].object, self.dtype());
  if (const py::handle key = call["key"].object; is_array_index(key) && !PyTuple_Check(key.ptr())) {
    if (const Array mask = call.indices(key); mask.dtype() == DType::bool_) {
      call.run([&] { assign_where(self, mask, value); });
      return py::none();
    }
  }
  const Subscript subscript(call, self, true);
  if (subscript.indices) {
    fail<IndexError>(
        "assign: only a basic index or a mask can be assigned to, not an integer array");
  }
  call.run([&] { assign(subscript.view, value); });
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
  define(array, "__iter__(self, /)", "", [](Call& call) {
    const py::module_ builtins = py::module_::import("builtins");
    const py::object get =
        checked(PyMethod_New(py::object(py::module_::import("operator").attr("getitem")).ptr(),
                             call["self"].object.ptr()));
    return builtins.attr("map")(get, builtins.attr("range")(length(call)));
  });
  define(array, "__contains__(self, value, /)", "", [](Call& call) {
    const py::object equal =
        checked(PyObject_RichCompare(call["self"].object.ptr(), call["value"].object.ptr(), Py_EQ));
    return py::bool_(py::hasattr(equal, "any") ? equal.attr("any")() : equal);
  });
}

}  // namespace nk::python
