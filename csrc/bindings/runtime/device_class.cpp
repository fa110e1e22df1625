// nk.Device.

#include <utility>
#include <vector>

#include "bindings/calls/argument.h"
#include "core/support/text.h"
#include "ops/arrays/devices.h"

namespace nk::python {

void bind_device_class(py::module_& module) {
  py::class_<Device> device(module, "Device", py::is_final(),
                            "Device(name, /)\n--\n\nA place where arrays live and kernels run.");
  // Made in __new__, so that no instance is ever without its value.
  device.attr("__init__") =
      py::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type)).attr("__init__");
  device
      .def_static(
          "__new__",
          [](py::handle, py::handle name) {
            return to_python(Argument{"Device", "name", name}.device());
          },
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

std::optional<Device> as_device(py::handle object) {
  return py::isinstance<Device>(object) ? std::optional(object.cast<Device>()) : std::nullopt;
}

py::object to_python(Device device) {
  // One object for each device, for ever: making one costs more than a small operation, and
  // Python's containers find the same object without comparing. The GIL guards the list.
  static auto& made = *new std::vector<std::pair<Device, py::object>>;
  for (const auto& [known, object] : made) {
    if (known == device) return object;
  }
  py::object object = py::cast(device);
  made.emplace_back(device, object);
  return object;
}

}  // namespace nk::python
