#include "bindings/calls/numpy.h"

#include <pybind11/numpy.h>

#include <array>

#include "bindings/graphs/tracing.h"
#include "core/support/error.h"
#include "ops/lowering/shapes.h"

namespace nk::python {
namespace {

using Api = py::detail::npy_api;

constexpr int kHalfTypeNumber = 23;

// ml_dtypes gets its type number from NumPy when it is imported, and until then no array has it.
bool is_bfloat16(py::handle descriptor, int type_number) {
  static std::optional<int> known_number;
  if (known_number) return type_number == *known_number;
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "ml_dtypes");
  if (module == nullptr || !py::getattr(module, "bfloat16", py::none()).is(descriptor.attr("type")))
    return false;
  known_number = type_number;
  return true;
}

std::optional<DType> if_as_large(DType dtype, py::handle descriptor) {
  const auto bytes = py::reinterpret_borrow<py::dtype>(descriptor).itemsize();
  return bytes == itemsize(dtype) ? std::optional(dtype) : std::nullopt;
}

std::optional<DType> supported_dtype(py::handle descriptor) {
  const auto* fields = py::detail::array_descriptor_proxy(descriptor.ptr());
  // By type number. C's long, at 7 and 8, has 32 bits on Windows.
  constexpr DType kLong = sizeof(long) == 8 ? DType::int64 : DType::int32;
  constexpr DType kUnsignedLong = sizeof(long) == 8 ? DType::uint64 : DType::uint32;
  static constexpr std::array kByNumber{DType::bool_,  DType::int8,  DType::uint8,  DType::int16,
                                        DType::uint16, DType::int32, DType::uint32, kLong,
                                        kUnsignedLong, DType::int64, DType::uint64, DType::float32,
                                        DType::float64};
  if (static_cast<std::size_t>(fields->type_num) < kByNumber.size()) {
    return kByNumber[fields->type_num];
  }
  switch (fields->type_num) {
    case Api::NPY_CFLOAT_: return DType::complex64;
    case Api::NPY_CDOUBLE_: return DType::complex128;
    // On Windows and on Apple's processors, long double is double.
    case Api::NPY_LONGDOUBLE_: return if_as_large(DType::float64, descriptor);
    case Api::NPY_CLONGDOUBLE_: return if_as_large(DType::complex128, descriptor);
    case kHalfTypeNumber: return DType::float16;
    default:
      return is_bfloat16(descriptor, fields->type_num) ? std::optional(DType::bfloat16)
                                                       : std::nullopt;
  }
}

DType dtype_of(std::string_view op, py::handle descriptor) {
  if (const std::optional<DType> dtype = supported_dtype(descriptor)) return *dtype;
  fail<TypeError>(op, ": dtype ", std::string(py::str(descriptor)),
                  " is not supported; use bool, an integer, bfloat16, float16, float32, float64, "
                  "complex64 or complex128");
}

// Looked up once, with the GIL held. A static's own guard could deadlock against the GIL.
template <class Find>
py::handle remembered(py::handle& slot, Find find) {
  if (!slot) slot = py::object(find()).release();
  return slot;
}

py::handle numpy_scalar_type() {
  static py::handle type;
  return remembered(type, [] { return numpy().attr("generic"); });
}

bool has_supported_form(py::handle ndarray) {
  const auto* fields = py::detail::array_proxy(ndarray.ptr());
  return supported_dtype(fields->descr) && static_cast<std::size_t>(fields->nd) <= kMaxRank;
}

bool is_masked(py::handle object) {
  // Importing numpy.ma is slow, and no masked array exists until someone has.
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
  return module != nullptr && py::isinstance(object, py::handle(module).attr("MaskedArray"));
}

Scalar integer_scalar(py::handle integer) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return value;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  const double nearest = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return Scalar::huge_integer(nearest, PyLong_AsUnsignedLongLongMask(integer.ptr()));
}

// Whether NumPy should convert straight to `dtype`, which keeps large integers exact and checks
// their range. Given anything else it would parse text, warn, and cast floats by rules not ours.
bool needs_exact_integers(py::handle object, py::handle found, DType dtype) {
  const char kind = py::dtype(found.attr("dtype")).kind();
  if (kind != 'O' && !is_integer(dtype)) return false;
  if (kind != 'O' && kind != 'f') return kind == 'i' || kind == 'u';
  const py::object items = numpy().attr("asarray")(object, "O").attr("flat");
  for (const py::handle item : items) {
    if (!PyLong_Check(item.ptr())) return false;
  }
  return true;
}

// In a daemon thread this may never return: see thread_exit.cpp.
void drop_reference(void* object) noexcept {
  if (Py_IsInitialized() == 0) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(static_cast<PyObject*>(object));
  PyGILState_Release(state);
}

void drop_owner(PyObject* capsule) {
  delete static_cast<std::shared_ptr<void>*>(PyCapsule_GetPointer(capsule, nullptr));
}

}  // namespace

py::handle numpy() {
  static py::handle module;
  return remembered(module, [] { return py::module_::import("numpy"); });
}

bool is_ndarray(py::handle object) { return Api::get().PyArray_Check_(object.ptr()); }

bool is_plain_ndarray(py::handle object) {
  return Py_TYPE(object.ptr()) == Api::get().PyArray_Type_;
}

py::object to_ndarray(std::string_view op, py::handle object, std::optional<DType> dtype) {
  if (is_plain_ndarray(object) && !dtype) {
    return py::reinterpret_borrow<py::object>(object);
  }
  if (is_masked(object)) {
    fail<TypeError>(op, ": a masked array would lose its mask; pass x.filled(value) instead");
  }
  py::object found = numpy().attr("asarray")(object);
  if (!dtype || !needs_exact_integers(object, found, *dtype)) return found;
  return numpy().attr("asarray")(object, to_python(*dtype));
}

std::optional<Array> borrow(std::string_view op, py::handle ndarray) {
  const auto* fields = py::detail::array_proxy(ndarray.ptr());
  const DType dtype = dtype_of(op, fields->descr);
  Dims shape(fields->dimensions, fields->dimensions + fields->nd);
  if (shape.size() > kMaxRank) check_shape(op, shape, dtype);

  const std::int64_t size = itemsize(dtype);
  const int shift = std::countr_zero(static_cast<std::uint64_t>(size));
  auto position_bits = reinterpret_cast<std::intptr_t>(fields->data);
  Dims strides;
  for (int axis = 0; axis < fields->nd; ++axis) {
    if (shape[axis] > 1) position_bits |= fields->strides[axis];
    strides.push_back(fields->strides[axis] >> shift);
  }
  constexpr char kSwapped = std::endian::native == std::endian::little ? '>' : '<';
  if ((position_bits & (size - 1)) != 0 ||
      py::detail::array_descriptor_proxy(fields->descr)->byteorder == kSwapped) {
    return std::nullopt;
  }
  const bool writable = (fields->flags & Api::NPY_ARRAY_WRITEABLE_) != 0;
  return Array(kCpu, dtype, std::move(shape), std::move(strides), {fields->data}, nullptr,
               writable);
}

std::optional<Array> try_borrow(py::handle ndarray) {
  return has_supported_form(ndarray) ? borrow("", ndarray) : std::nullopt;
}

bool can_borrow_or_mend(py::handle object) {
  static py::handle memory_map;
  return (is_plain_ndarray(object) ||
          py::type::of(object).is(remembered(memory_map, [] { return numpy().attr("memmap"); }))) &&
         has_supported_form(object);
}

py::object native_copy(py::handle ndarray) {
  return ndarray.attr("astype")(ndarray.attr("dtype").attr("newbyteorder")("="));
}

Array with_owner(const Array& borrowed, py::handle owner) {
  return {borrowed.device(),  borrowed.dtype(),
          borrowed.shape(),   borrowed.strides(),
          borrowed.buffer(),  std::shared_ptr<void>(owner.inc_ref().ptr(), drop_reference),
          borrowed.writable()};
}

py::handle python_owner(const std::shared_ptr<void>& owner) {
  const auto* deleter = std::get_deleter<decltype(&drop_reference)>(owner);
  return deleter != nullptr && *deleter == drop_reference ? static_cast<PyObject*>(owner.get())
                                                          : nullptr;
}

py::object to_numpy_scalar(void* element, DType dtype) {
  return checked(Api::get().PyArray_Scalar_(element, to_python(dtype).ptr(), nullptr));
}

bool is_numpy_scalar(py::handle object) {
  return PyObject_TypeCheck(object.ptr(),
                            reinterpret_cast<PyTypeObject*>(numpy_scalar_type().ptr())) != 0;
}

py::object to_numpy(const Array& array) {
  Dims strides = array.strides();
  for (std::int64_t& stride : strides) stride *= itemsize(array.dtype());
  const Api& api = Api::get();
  py::object ndarray = checked(api.PyArray_NewFromDescr_(
      api.PyArray_Type_, to_python(array.dtype()).release().ptr(), static_cast<int>(array.ndim()),
      reinterpret_cast<const Py_intptr_t*>(array.shape().data()),
      reinterpret_cast<const Py_intptr_t*>(strides.data()), array.data<void>(),
      array.writable() ? Api::NPY_ARRAY_WRITEABLE_ : 0, nullptr));
  auto owner = std::make_unique<std::shared_ptr<void>>(array.owner());
  py::object base = checked(PyCapsule_New(owner.get(), nullptr, drop_owner));
  owner.release();  // NOLINT(bugprone-unused-return-value): the capsule has it now
  if (api.PyArray_SetBaseObject_(ndarray.ptr(), base.release().ptr()) != 0) {
    throw py::error_already_set();
  }
  return ndarray;
}

std::optional<Scalar> to_scalar(std::string_view op, py::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_CheckExact(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  // The commonest of NumPy's scalars, without a call of item().
  if (PyFloat_Check(raw) && is_numpy_scalar(object))
    return Scalar(PyFloat_AS_DOUBLE(raw)).with_dtype(DType::float64);
  if (PyLong_Check(raw)) return integer_scalar(object);
  if (is_numpy_scalar(object)) {
    const DType dtype = dtype_of(op, py::object(object.attr("dtype")));
    // The item() of a long double is itself.
    const char* convert = is_complex(dtype) ? "__complex__"
                          : is_float(dtype) ? "__float__"
                                            : "item";
    return to_scalar(op, object.attr(convert)()).value().with_dtype(dtype);
  }
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyComplex_Check(raw))
    return std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  return as_traced_scalar(object);
}

DType to_dtype(std::string_view op, py::handle object) {
  if (object.is_none()) fail<TypeError>(op, ": needs a dtype, not None");
  return dtype_of(op, py::dtype::from_args(py::reinterpret_borrow<py::object>(object)));
}

py::object to_python(DType dtype) {
  static std::array<py::handle, dtypes::kTable.size()> descriptors;
  return py::reinterpret_borrow<py::object>(
      remembered(descriptors[static_cast<std::size_t>(dtype)], [dtype]() -> py::object {
        if (dtype != DType::bfloat16) return py::dtype(std::string(to_text(dtype)));
        return py::module_::import("numkern._dtypes").attr("dtype_named")("bfloat16");
      }));
}

}  // namespace nk::python
