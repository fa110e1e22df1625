// nk.Array's conversions and shape methods.

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/compile/live_call.h"
#include "core/dtype_visit.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"

namespace nk::python {
namespace {

ArrayObject& self_object(const Call& call) { return *as_array_object(call["self"].object); }

Array settled_on_host(Call& call, const Array& x) {
  const Live* live = Live::active();
  if (live != nullptr && !live->is_idle()) call.expect_long_work();
  return call.run([&] {
    Live::settle(x);
    return to_device(x, kCpu);
  });
}

// The values, as a NumPy array that may be read until the next operation.
py::object download(Call& call) {
  const Array self = admit(call.op(), self_object(call));
  if (self.is_traced()) return hook("read_traced")(call["self"].object, call.op());
  return to_numpy(settled_on_host(call, self));
}

// The same, but as NumPy's scalar where it stands for one.
py::object numpy_twin(Call& call) {
  const py::object values = download(call);
  return self_object(call).role.is_scalar ? py::object(values[py::tuple()]) : values;
}

// The same, but on the CPU it stays a view of the array.
py::object lend(Call& call) {
  ArrayObject& self = self_object(call);
  if (admit(call.op(), self).is_traced()) return hook("lend_traced")(self.handle(), call.op());
  return self.array.device().is_cpu() ? lend_to_numpy(self) : download(call);
}

// The only element as a Python number, without a visit to NumPy; null where that must be made.
py::object read_number(Call& call) {
  ArrayObject& self = self_object(call);
  if (self.array.is_traced() || is_tracing() || !is_compute_dtype(self.array.dtype())) return {};
  const Array x = settled_on_host(call, admit_to_call(self));
  if (x.dtype() == DType::bool_) return py::bool_(*x.data<std::uint8_t>() != 0);
  return visit_as<double, float, std::int64_t, std::int32_t, std::uint64_t, std::uint32_t>(
      call.op(), x.dtype(),
      [&]<class T>(std::type_identity<T>) -> py::object { return py::cast(*x.data<T>()); });
}

py::object only_element(Call& call) {
  if (const Array& self = self_object(call).array; self.size() != 1) {
    fail<ValueError>(call.op(), ": needs exactly one element, not shape ", self.shape());
  }
  if (py::object number = read_number(call)) return number;
  return download(call).attr("item")();
}

void define_conversion(py::handle array, const char* name, unaryfunc convert) {
  define(array, text(name, "(self, /)"), "", [name, convert](Call& call) -> py::object {
    const Array& self = self_object(call).array;
    if (self.ndim() != 0)
      fail<TypeError>("only a 0-d array converts to a Python number, not shape ", self.shape());
    // NumPy words the refusal of an index that is no integer.
    const bool converts =
        convert != nullptr && (convert != PyNumber_Index || is_integer(self.dtype()));
    if (const py::object number = converts ? read_number(call) : py::object())
      return checked(convert(number.ptr()));
    return download(call).attr(name)();
  });
}

// f(2, 3) and f((2, 3)) mean the same.
Argument unpacked(const Call& call, std::string_view name) {
  Argument argument = call[name];
  if (py::len(argument.object) == 1) argument.object = PyTuple_GET_ITEM(argument.object.ptr(), 0);
  return argument;
}

// NumPy prints only the edges of a large array, so only they are downloaded. Each long axis keeps
// one more element at both ends than is shown, which leaves NumPy something to elide.
py::object download_edges(Call& call, std::int64_t shown) {
  const Array self = admit(call.op(), self_object(call));
  if (self.is_traced()) return download(call);
  const std::int64_t kept = shown + 1;
  Dims shape;
  Dims strides;
  Dims joined_shape = self.shape();
  for (std::size_t axis = 0; axis < self.ndim(); ++axis) {
    const std::int64_t extent = self.shape()[axis];
    const bool splits =
        shown >= 0 && extent / 2 > kept && shape.size() + self.ndim() - axis < kMaxRank;
    if (splits) {
      shape.push_back(2);
      strides.push_back((extent - kept) * self.strides()[axis]);
      joined_shape[axis] = 2 * kept;
    }
    shape.push_back(splits ? kept : extent);
    strides.push_back(self.strides()[axis]);
  }
  try {
    return to_numpy(call.run([&] {
      Live::settle(self);
      const Live::Pause eagerly;
      return reshape(to_device(self.view(shape, strides), kCpu), joined_shape);
    }));
  } catch (const UnsupportedError&) {
    // An adapter may hold a dtype that it has no kernels for.
    return download(call);
  }
}

bool is_summarized(const Array& x) {
  return py::int_(x.size()) > py::object(numpy().attr("get_printoptions")()["threshold"]);
}

std::string values_text(Call& call, const char* separator, const char* prefix) {
  using namespace py::literals;
  const py::object format = numpy().attr("array2string");
  if (!is_summarized(self_object(call).array)) {
    return py::str(format(download(call), "separator"_a = separator, "prefix"_a = prefix));
  }
  const py::object shown = numpy().attr("get_printoptions")()["edgeitems"];
  return py::str(format(download_edges(call, Argument{call.op(), "edgeitems", shown}.integer()),
                        "separator"_a = separator, "prefix"_a = prefix, "threshold"_a = 0));
}

py::object represent(Call& call) {
  const Array& self = self_object(call).array;
  if (self.is_traced() && (!is_tracing() || hook("may_print_placeholder")().cast<bool>()))
    return py::str(text("Array(traced, shape=", self.shape(), ", dtype=", self.dtype(), ")"));
  if (self_object(call).role.is_stand_in) return py::repr(numpy_twin(call));
  return py::str(text("Array(", values_text(call, ", ", "Array("),
                      self.size() == 0 || is_summarized(self) ? text(", shape=", self.shape()) : "",
                      ", dtype=", self.dtype(), ", device='", self.device(), "')"));
}

void bind_conversions(py::handle array) {
  define(array, "numpy(self, /)", "A NumPy array: a view on the CPU, a download from a GPU.", lend);
  define(array, "item(self, /)", "The only element, as a Python number.", only_element);
  define(array, "to_device(self, device, /, *, stream=None)",
         "The array on device: itself if it is there, else a copy.", [](Call& call) {
           if (!call["stream"].is_none()) call["stream"].refuse("None, as a device has one queue");
           const Array self = admit(call.op(), self_object(call));
           const Device device = graph::Recorder::place(call["device"].device());
           if (device == self.device())
             return py::reinterpret_borrow<py::object>(call["self"].object);
           call.use_device(device);
           call.expect_long_work();
           return call.compute_array([&] { return to_device(self, device); });
         });
  define(array, "__array__(self, /, dtype=None, copy=None)", "", [](Call& call) {
    const ArrayObject& self = self_object(call);
    const bool is_on_gpu = !self.array.device().is_cpu() && !self.array.is_traced();
    if (is_on_gpu && !self.is_transient() && Live::active() == nullptr) {
      fail<TypeError>("an array on ", call.device(),
                      " is not downloaded implicitly; call its numpy() method");
    }
    return numpy().attr("asarray")(
        is_on_gpu ? hook("lend_implicitly")(call["self"].object) : lend(call), call["dtype"].object,
        py::arg("copy") = call["copy"].object);
  });
  define(array, "__bool__(self, /)", "", [](Call& call) { return py::bool_(only_element(call)); });
  define_conversion(array, "__int__", PyNumber_Long);
  define_conversion(array, "__float__", PyNumber_Float);
  define_conversion(array, "__index__", PyNumber_Index);
  define_conversion(array, "__complex__", nullptr);
  define(array, "__repr__(self, /)", "", represent);
  define(array, "__str__(self, /)", "", [](Call& call) -> py::object {
    const ArrayObject& self = self_object(call);
    if (self.array.is_traced() && is_tracing() && hook("may_print_placeholder")().cast<bool>())
      return represent(call);
    const bool is_scalar = self.array.ndim() == 0 || self.role.is_stand_in;
    return is_scalar ? py::str(download(call)) : py::str(values_text(call, " ", ""));
  });
  define(array, "__format__(self, spec, /)", "", [](Call& call) -> py::object {
    const py::handle spec = call["spec"].object;
    const bool is_plain = self_object(call).array.ndim() > 0 && spec.equal(py::str(""));
    return is_plain ? py::str(call["self"].object) : download(call).attr("__format__")(spec);
  });
  for (const char* signature : {"__copy__(self, /)", "__deepcopy__(self, memo, /)"}) {
    define(array, signature, "",
           [](Call& call) { return call["self"].object.attr("copy")(py::arg("order") = "K"); });
  }
}

void bind_shape_methods(py::handle array) {
  define(array, "reshape(self, /, *shape, copy=None)",
         "The same elements in a new shape: a view where one exists, else a copy.", [](Call& call) {
           const Array self = call.array("self");
           const Dims shape = unpacked(call, "shape").dims();
           const std::optional<bool> copy = call["copy"].optional(&Argument::flag);
           return call.compute_array([&] { return reshape(self, shape, copy); });
         });
  define(array, "transpose(self, /, *axes)",
         "A view with the axes in the given order, by default reversed.", [](Call& call) {
           const bool given = py::len(call["axes"].object) > 0;
           const Axes axes = given ? unpacked(call, "axes").axes() : Axes();
           return to_python(permute_dims(call.array("self"), axes), self_object(call).role);
         });
}

}  // namespace

void bind_array_methods(py::module_& module) {
  const py::object array = module.attr("Array");
  bind_conversions(array);
  bind_shape_methods(array);
}

}  // namespace nk::python
