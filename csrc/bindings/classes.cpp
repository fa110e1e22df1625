// nk.Array and nk.Device, with their attributes. Array's methods join it from the other files.

#include "bindings/argument.h"
#include "bindings/exchange.h"
#include "bindings/numpy.h"
#include "core/text.h"
#include "ops/devices.h"
#include "ops/views.h"

namespace nk::python {
namespace {

PyTypeObject* array_type = nullptr;

py::object byte_strides(const Array& x) {
  Dims strides = x.strides();
  for (std::int64_t& stride : strides) stride *= itemsize(x.dtype());
  return to_python(strides);
}

void bind_device_class(py::module_& module) {
  py::class_<Device> device(module, "Device", py::is_final(),
                            "Device(name, /)\n--\n\nA place where arrays live and kernels run.");
  // Made in __new__, so that no instance is ever without its value.
  device.attr("__init__") =
      py::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type)).attr("__init__");
  device
      .def_static(
          "__new__",
          [](py::handle, py::handle name) { return Argument{"Device", "name", name}.device(); },
          py::arg("cls"), py::arg("name"), py::pos_only())
      .def_property_readonly(
          "kind", [](Device self) { return to_text(self.kind); }, R"("cpu", "cuda" or "wgpu".)")
      .def_readonly("index", &Device::index, "Its number among the devices of its kind.")
      .def_property_readonly(
          "name", [](Device self) { return device_info(self).name; }, "The maker's name for it.")
      .def("__str__", [](Device self) { return to_text(self); })
      .def("__repr__", [](Device self) { return text("Device('", self, "')"); })
      .def(
          "__eq__", [](Device self, Device other) { return self == other; }, py::is_operator())
      .def("__hash__", [](Device self) { return 4 * self.index + static_cast<int>(self.kind); })
      .def("__reduce__",
           [](py::handle self) {
             return py::make_tuple(py::type::of(self), py::make_tuple(py::str(self)));
           })
      .attr("__module__") = "numkern";
}

void bind_array_class(py::module_& module) {
  const py::custom_type_setup buffer_protocol([](PyHeapTypeObject* type) {
    type->as_buffer.bf_getbuffer = get_buffer;
    type->ht_type.tp_as_buffer = &type->as_buffer;
  });
  py::class_<Array> array(module, "Array", py::is_final(), buffer_protocol,
                          "A strided array on one device. asarray() makes one.");
  array_type = reinterpret_cast<PyTypeObject*>(array.ptr());
  // pybind11's __new__ would make an instance with no array in it.
  array_type->tp_new = nullptr;
  array.attr("__module__") = "numkern";
  array.attr("__hash__") = py::none();
  array
      .def_property_readonly(
          "shape", [](const Array& x) { return to_python(x.shape()); }, "The extent of each axis.")
      .def_property_readonly("strides", byte_strides, "The step along each axis, in bytes.")
      .def_property_readonly(
          "dtype", [](const Array& x) { return to_python(x.dtype()); },
          "The elements' type, as a NumPy dtype.")
      .def_property_readonly("ndim", &Array::ndim, "The number of axes.")
      .def_property_readonly("size", &Array::size, "The number of elements.")
      .def_property_readonly("nbytes", &Array::nbytes, "The size times the item size.")
      .def_property_readonly("device", &Array::device, "Where the elements are.")
      .def_property_readonly(
          "T", [](const Array& x) { return permute_dims(x); }, "A view with the axes reversed.")
      .def_property_readonly("mT", matrix_transpose, "A view with the last two axes swapped.");
}

}  // namespace

const Array* as_array(py::handle object) {
  if (Py_TYPE(object.ptr()) != array_type) return nullptr;
  // Straight from the instance: a cast would first look the type up again.
  const auto held = reinterpret_cast<py::detail::instance*>(object.ptr())->get_value_and_holder();
  return held.holder_constructed() ? held.value_ptr<Array>() : nullptr;
}

py::object to_python(Array array) { return py::cast(std::move(array)); }

std::optional<Device> as_device(py::handle object) {
  return py::isinstance<Device>(object) ? std::optional(object.cast<Device>()) : std::nullopt;
}

py::object to_python(Device device) { return py::cast(device); }

void bind_classes(py::module_& module) {
  bind_device_class(module);
  bind_array_class(module);
}

}  // namespace nk::python
