#include "ops/arrays/creation.h"

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/calls/real_cast.h"
#include "bindings/compile/live_call.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/lowering/shapes.h"

namespace nk::python {
namespace {

std::optional<DType> dtype_option(const Call& call) {
  return call["dtype"].optional(&Argument::dtype);
}

// The device asked for, else `fallback`. Asking for one makes the result an nk.Array.
Device choose_device(Call& call, Device fallback) {
  call.expect_long_work();
  if (call["device"].is_none()) return fallback;
  const Device device = graph::Recorder::place(call["device"].device());
  call.use_device(device);
  return device;
}

py::object asarray(Call& call) {
  const py::handle object = call["x"].object;
  const std::optional<DType> requested = dtype_option(call);
  const std::optional<bool> copy = call["copy"].optional(&Argument::flag);

  bool is_shared = true;
  const Array source = [&] {
    if (ArrayObject* array = as_array_object(object)) return admit(call.op(), *array);
    // Python numbers go straight to the dtype, so that large integers never pass through a float.
    const bool is_numbers = is_list(object) || to_scalar(call.op(), object);
    py::object ndarray = to_ndarray(call.op(), object, is_numbers ? requested : std::nullopt);
    const bool is_native = borrow(call.op(), ndarray).has_value();
    if (!is_native) ndarray = native_copy(ndarray);
    is_shared = is_native && !is_numbers;
    const Array view = borrow(call.op(), ndarray).value();
    if (!is_tracing()) {
      Array owned = with_owner(view, ndarray);
      if (Live::active() != nullptr && is_shared) Live::active()->share(owned, owned.owner());
      return owned;
    }
    // Asking for a device places the trace there, and brings the array with it.
    const bool moves = !choose_device(call, kCpu).is_cpu();
    is_shared = is_shared && !moves;
    return admit_numpy(view, ndarray, moves || is_numbers);
  }();

  call.use_device(source.device());
  const Device device = choose_device(call, source.device());
  const DType dtype = requested.value_or(source.dtype());
  is_shared = is_shared && dtype == source.dtype() && device == source.device();
  if (copy == false && !is_shared) {
    fail<ValueError>("asarray: copy=False, but this ", type_name(object), " of ", source.dtype(),
                     " on ", source.device(), " needs a copy to be an aligned, native array of ",
                     dtype, " on ", device);
  }
  if (is_shared && copy != true) {
    const bool is_nk_array = as_array(object) != nullptr && !role_of(object).is_stand_in;
    return is_nk_array ? py::reinterpret_borrow<py::object>(object) : to_python(source);
  }
  const bool is_pythons = is_list(object) || PyComplex_CheckExact(object.ptr());
  const Array values = is_pythons ? source : source_of_cast(source, dtype);
  return call.compute_array([&] {
    const bool copies = is_shared || source.is_traced() || source.dtype() != dtype;
    return to_device(copies ? astype(values, dtype) : values, device);
  });
}

// What NumPy refuses may be a CUDA array of another library.
py::object asarray_or_cuda_array(Call& call) {
  const py::handle x = call["x"].object;
  const auto is_cuda_array = [&] {
    return as_array(x) == nullptr && py::hasattr(x, "__cuda_array_interface__");
  };
  try {
    return asarray(call);
  } catch (const TypeError&) {
    if (!is_cuda_array()) throw;
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_TypeError) || !is_cuda_array()) throw;
  }
  return py::module_::import("numkern._cuda_interface")
      .attr("asarray")(x, call["dtype"].object, call["device"].object, call["copy"].object);
}

// Where the elements of a new array come from: nowhere, one number, or the argument fill_value.
using Fill = std::function<std::optional<Value>(Call&, std::optional<DType>)>;

void define_filled(py::module_& module, std::string_view name, std::string_view fill_parameter,
                   std::string_view contents, const Fill& fill) {
  const std::string options = text(fill_parameter, ", *, dtype=None, device=None)");
  define(module, text(name, "(shape", options), text("A new nk.Array ", contents, "."),
         [fill](Call& call) {
           const Dims shape = call["shape"].dims();
           const std::optional<DType> requested = dtype_option(call);
           const Device device = choose_device(call, call.device());
           call.use_device(device);
           const std::optional<Value> value = fill(call, requested);
           const DType dtype = requested.value_or(value ? value->dtype() : DType::float64);
           check_shape(call.op(), shape, dtype);
           return call.compute_array([&] {
             return value ? full(shape, *value, dtype, device) : empty(shape, dtype, device);
           });
         });
  define(module, text(name, "_like(x, /", options),
         text("A new array with the shape and memory order of x, ", contents, "."),
         [fill](Call& call) {
           const Array x = call.array("x");
           const DType dtype = dtype_option(call).value_or(x.dtype());
           const Device device = choose_device(call, x.device());
           const std::optional<Value> value = fill(call, dtype);
           return call.compute_array([&] {
             Array result = empty_like(x, dtype, device);
             if (value) assign(result, *value, call.op());
             return result;
           });
         });
}

Fill constant(std::optional<Value> value) {
  return [value = std::move(value)](Call&, std::optional<DType>) { return value; };
}

}  // namespace

void bind_creation(py::module_& module) {
  define(module, "asarray(x, /, *, dtype=None, device=None, copy=None)",
         "x as an nk.Array, sharing its memory unless a cast, a move or copy=True needs a copy.",
         asarray_or_cuda_array);
  define_filled(module, "empty", "", "left uninitialised", constant(std::nullopt));
  define_filled(module, "zeros", "", "filled with 0", constant(0.0));
  define_filled(module, "ones", "", "filled with 1", constant(1.0));
  define_filled(module, "full", ", fill_value", "filled with fill_value",
                [](Call& call, std::optional<DType> dtype) {
                  Value value = call.value(call["fill_value"].object, dtype);
                  if (!dtype || !is_complex(value.dtype())) return value;
                  // Here NumPy casts even a Python complex.
                  return source_of_cast(
                      value.is_weak() ? value.scalar()->with_dtype(value.dtype()) : value, *dtype);
                });
  define(module, "arange(start, /, stop=None, step=1, *, dtype=None, device=None)",
         "An nk.Array of start, start + step, ... up to but without stop. arange(n) starts at 0.",
         [](Call& call) {
           const bool has_start = !call["stop"].is_none();
           const Scalar start = has_start ? call["start"].scalar() : 0;
           const Scalar stop = call[has_start ? "stop" : "start"].scalar();
           const Scalar step = call["step"].scalar();
           const std::optional<DType> dtype = dtype_option(call);
           const Device device = choose_device(call, Live::place(kCpu));
           call.use_device(device);
           return call.compute_array([&] { return arange(start, stop, step, dtype, device); });
         });
}

}  // namespace nk::python
