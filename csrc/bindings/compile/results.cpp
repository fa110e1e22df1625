// Gives the results of live and plain calls the form that a replay gives them.

#include "bindings/compile/results.h"

#include <pybind11/numpy.h>

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "ops/arrays/copies.h"

namespace nk::python {

bool is_only_reference(py::handle ndarray) {
  for (py::handle link = ndarray; link; link = py::detail::array_proxy(link.ptr())->base) {
    if (!is_ndarray(link) || link.ref_count() != 1) return false;
  }
  return true;
}

namespace {

// Deeper than this, a result is left as it is.
constexpr int kDeepestResult = 32;

// Reference counts tell what is fresh, so each object is passed on with the only reference to it.
struct Delivery {
  bool gives_nk_arrays;
  // Where those go.
  Device device;

  py::object operator()(py::object value, int depth = 0) const {
    PyObject* raw = value.ptr();
    if (as_array(value) != nullptr) return of_ours(value);
    if (is_plain_ndarray(value)) return of_numpys(std::move(value));
    if (gives_nk_arrays && is_numpy_scalar(value)) return of_numpys(to_ndarray("compile", value));
    if (depth > kDeepestResult) return value;
    // A list or a dict that something else holds keeps its identity, and so do its arrays.
    const bool is_ours = value.ref_count() == 1;
    if (PyTuple_CheckExact(raw) && !is_ours) {
      const py::list items(value);
      return (*this)(py::tuple(items), depth + 1);
    }
    if (is_ours && (PyTuple_Check(raw) || PyList_CheckExact(raw))) {
      for (PyObject*& item : items_in(raw)) {
        py::object taken = checked(std::exchange(item, py::none().release().ptr()));
        Py_SETREF(item, (*this)(std::move(taken), depth + 1).release().ptr());
      }
    } else if (is_ours && PyDict_Check(raw)) {
      for (const py::handle key : checked(PyDict_Keys(raw))) {
        auto taken = py::reinterpret_borrow<py::object>(PyDict_GetItem(raw, key.ptr()));
        if (!taken) continue;
        PyDict_SetItem(raw, key.ptr(), Py_None);
        PyDict_SetItem(raw, key.ptr(), (*this)(std::move(taken), depth + 1).ptr());
      }
    }
    return value;
  }

  py::object of_ours(const py::object& value) const {
    ArrayObject& object = *as_array_object(value);
    const bool is_fresh = value.ref_count() == 1 && object.array.writable() &&
                          object.array.owner().use_count() == 1 &&
                          is_fresh_memory(object.array.owner());
    // Not `admit`: the call that made it has finished.
    const Array& x = object.array;
    const Device home = gives_nk_arrays ? device : kCpu;
    const Array delivered = [&] {
      const GilRelease release(!is_fresh || x.device() != home);
      return x.device() != home ? to_device(x, home) : is_fresh ? x : copy(x);
    }();
    if (gives_nk_arrays) return to_python(delivered, {.is_scalar = object.role.is_scalar});
    py::object ndarray = to_numpy(delivered);
    return x.ndim() == 0 ? py::object(ndarray[py::tuple()]) : ndarray;
  }

  py::object of_numpys(py::object value) const {
    const bool is_0d = py::detail::array_proxy(value.ptr())->nd == 0;
    const std::optional<Array> view = gives_nk_arrays ? try_borrow(value) : std::nullopt;
    if (!view) {
      if (is_0d) return value[py::tuple()];
      return is_only_reference(value) ? value : value.attr("copy")("K");
    }
    const bool is_fresh = is_only_reference(value);
    const Array x = with_owner(*view, value);
    const Array delivered = !device.is_cpu() ? to_device(x, device) : is_fresh ? x : copy(x);
    return to_python(delivered, {.is_scalar = is_0d});
  }

  // Memory from NumPy is fresh if nothing else holds the array that it belongs to.
  static bool is_fresh_memory(const std::shared_ptr<void>& owner) {
    const py::handle holder = python_owner(owner);
    return !holder || is_only_reference(holder);
  }
};

}  // namespace

void bind_results(const py::module_& scope) {
  define(scope, "deliver(box, device, /)",
         "Takes a function's result out of a list. Its arrays become fresh nk.Arrays on device, or "
         "for None NumPy's.",
         [](Call& call) {
           const std::optional<Device> device = call["device"].optional(&Argument::device);
           const Delivery deliver{device.has_value(), device.value_or(kCpu)};
           return deliver(call["box"].object.attr("pop")());
         });
}

}  // namespace nk::python
