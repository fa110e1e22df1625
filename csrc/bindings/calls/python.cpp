#include "bindings/calls/python.h"

#include <new>

#include "core/support/error.h"

namespace nk::python {
namespace {

// References held for ever, since they are needed until the interpreter is gone.
PyObject* unsupported_error = nullptr;
PyObject* device_error = nullptr;

PyObject* add_exception(py::module_& module, const char* name, const char* doc, PyObject* base) {
  const py::object type =
      checked(PyErr_NewExceptionWithDoc(text("numkern.", name).c_str(), doc, base, nullptr));
  module.attr(name) = type;
  return type.inc_ref().ptr();
}

void set_numpy_error(const char* module, const char* name, const char* message) {
  try {
    const py::object type = py::module_::import(module).attr(name);
    PyErr_SetString(type.ptr(), message);
  } catch (py::error_already_set& error) {
    error.restore();
  }
}

}  // namespace

py::object checked(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

std::string_view type_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

bool is_list(py::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

py::object to_python(const Dims& dims) {
  py::tuple tuple(dims.size());
  for (std::size_t i = 0; i < dims.size(); ++i) tuple[i] = py::int_(dims[i]);
  return tuple;
}

void set_python_error(std::string_view op) noexcept {
  const auto set_for_op = [op](PyObject* type, std::string_view message) {
    PyErr_SetString(type, text(message.starts_with(op) ? "" : text(op, ": "), message).c_str());
  };
  try {
    throw;
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const AxisError& error) {
    set_numpy_error("numpy.exceptions", "AxisError", error.what());
  } catch (const LinAlgError& error) {
    set_numpy_error("numpy.linalg", "LinAlgError", error.what());
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const OverflowError& error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
  } catch (const MemoryError& error) {
    set_for_op(PyExc_MemoryError, error.what());
  } catch (const UnsupportedError& error) {
    set_for_op(unsupported_error, error.what());
  } catch (const DeviceError& error) {
    PyErr_SetString(device_error, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::exception& error) {
    set_for_op(PyExc_RuntimeError, error.what());
  }
}

GilRelease::~GilRelease() {
  // In a daemon thread this may never return: see thread_exit.cpp.
  if (state_ != nullptr) PyEval_RestoreThread(state_);
}

void bind_errors(py::module_& module) {
  unsupported_error = add_exception(module, "UnsupportedError",
                                    "The device cannot do this operation, in this dtype or size.",
                                    PyExc_NotImplementedError);
  device_error = add_exception(module, "DeviceError", "A device is absent, or has failed.",
                               PyExc_RuntimeError);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error&) {
      set_python_error("");
    }
  });
}

}  // namespace nk::python
