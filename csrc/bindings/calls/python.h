#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <span>
#include <string_view>

#include "core/array.h"

namespace nk::python {

namespace py = pybind11;

// Takes over a new reference from Python's C API, where null means that an exception is set.
py::object checked(PyObject* result);
std::string_view type_name(py::handle object);
// A list, a tuple or a range: numbers with no memory of their own, which go with any device.
bool is_list(py::handle object);
// The letters of a str; empty for any other object, or if they are not all ASCII.
inline std::string_view ascii_text(py::handle object) {
  PyObject* raw = object.ptr();
  if (!PyUnicode_Check(raw) || !PyUnicode_IS_ASCII(raw)) return {};
  return {static_cast<const char*>(PyUnicode_DATA(raw)),
          static_cast<std::size_t>(PyUnicode_GET_LENGTH(raw))};
}
// Of a list or a tuple.
inline std::span<PyObject*> items_in(py::handle sequence) {
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}
py::object to_python(const Dims& dims);

// The Array inside an nk.Array, or null for any other object.
const Array* as_array(py::handle object);
py::object to_python(Array array);

std::optional<Device> as_device(py::handle object);
py::object to_python(Device device);

// Sets the Python exception for the C++ one being handled. `op` goes before a message from below
// the operations, which cannot know who called.
void set_python_error(std::string_view op) noexcept;

// For a function that Python calls: a new reference to what `work` gives, or null and an exception.
template <class Work>
PyObject* guarded(std::string_view op, Work&& work) {
  try {
    return work().release().ptr();
  } catch (const std::exception&) {
    set_python_error(op);
    return nullptr;
  }
}

// Lets other Python threads run until it goes out of scope.
class GilRelease {
 public:
  explicit GilRelease(bool release = true) : state_(release ? PyEval_SaveThread() : nullptr) {}
  ~GilRelease();
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;

 private:
  PyThreadState* state_;
};

// Each adds its part of the public interface to the module.
void bind_errors(py::module_& module);
void bind_device_class(py::module_& module);
void bind_array_class(py::module_& module);
void bind_devices(py::module_& module);
void bind_creation(py::module_& module);
void bind_views(py::module_& module);
void bind_rearrangements(py::module_& module);
void bind_elementwise(py::module_& module);
void bind_formulas(py::module_& module);
void bind_reductions(py::module_& module);
void bind_products(py::module_& module);
void bind_factorizations(const py::module_& scope);
void bind_nn(py::module_& module);
void bind_attention(py::handle scope);
void bind_random(py::module_& module);
void bind_fourier(const py::module_& scope);
void bind_quantize(py::module_& module);
void bind_graphs(py::module_& module);
void bind_array_methods(py::module_& module);
void bind_operators(py::module_& module);
void bind_indexing(py::module_& module);
void bind_protocols(const py::module_& scope);
void bind_indexing_primitives(const py::module_& scope);
void bind_exchange(py::module_& module);
void bind_profile(py::module_& module);
void bind_interrupt();

// And these, the private parts that nk.compile is built on.
void bind_tracing(const py::module_& scope);
void bind_replays(const py::module_& scope);
void bind_reach(const py::module_& scope);
void bind_live_calls(const py::module_& scope);
void bind_host_calls(const py::module_& scope);
void bind_results(const py::module_& scope);

}  // namespace nk::python
