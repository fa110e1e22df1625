#include "bindings/interop/exchange.h"

#include "bindings/calls/call.h"
#include "bindings/calls/interception.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/compile/live_call.h"
#include "core/support/error.h"

namespace nk::python {
namespace {

void release_when_idle(PyObject* capsule) {
  if (Py_IsInitialized() == 0) return;
  const auto* held = static_cast<Array*>(PyCapsule_GetPointer(capsule, nullptr));
  try {
    const GilRelease release;
    wait_for_all_streams(held->device());
  } catch (const std::exception&) {
    // The device has failed, is a parent's, or is capturing a graph. Leaking is the safe course.
    return;
  }
  delete held;
}

py::object from_cuda_address(Call& call) {
  constexpr std::string_view kOp = "asarray";
  const auto argument = [&](std::string_view name) {
    return Argument{kOp, name, call[name].object};
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* first = reinterpret_cast<void*>(argument("address").integer());
  const Array view =
      view_of(kOp, {first != nullptr ? cuda_device_holding(first) : Device{DeviceKind::cuda},
                    argument("dtype").dtype(), argument("shape").dims(), argument("strides").axes(),
                    first, argument("writable").flag()});
  return to_python(adopted(view, call["owner"].object));
}

}  // namespace

const Array& shareable(Argument argument) {
  const Array* x = as_array(argument.object);
  if (x == nullptr) argument.refuse("an nk.Array");
  if (x->is_traced() || is_tracing()) {
    fail<py::buffer_error>(
        "a traced array has no memory to share, and a compiled function cannot record what "
        "another library does; return the array and export the result");
  }
  if (x->device().kind == DeviceKind::wgpu) {
    fail<py::buffer_error>("an array on ", x->device(),
                           " cannot be exported: a WebGPU buffer has no address that another "
                           "library could use; download it with numpy()");
  }
  admit_to_call(*as_array_object(argument.object));
  note_exposure(argument.object, py::none());
  if (Live* live = Live::active()) live->share(*x, x->owner());
  return *x;
}

Array lent(const Array& x) {
  if (x.device().is_cpu()) return x;
  auto held = std::make_unique<Array>(x);
  const py::object guard = checked(PyCapsule_New(held.get(), nullptr, release_when_idle));
  held.release();  // NOLINT(bugprone-unused-return-value): the capsule has it now
  return with_owner(x, guard);
}

Array adopted(const Array& view, py::handle owner) {
  if (view.size() == 0) return view;
  const Array owned = lent(with_owner(view, owner));
  if (Live* live = Live::active()) live->share(owned, owned.owner());
  const GilRelease release(!owned.device().is_cpu() || !is_aligned(owned));
  if (!owned.device().is_cpu()) wait_for_all_streams(owned.device());
  return is_aligned(owned) ? owned : aligned_copy(owned);
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  try {
    ArrayObject& object = *as_array_object(self);
    if (object.role.is_stand_in && !object.array.is_traced())
      return PyObject_GetBuffer(hook("lend_implicitly")(py::handle(self)).ptr(), view, flags);
    const Array& x = shareable({"buffer", "self", self});
    if (!x.device().is_cpu()) {
      fail<py::buffer_error>("an array on ", x.device(),
                             " has no buffer in the host's memory; download it with numpy()");
    }
    // torch.asarray asks in this way, and would take any bytes for float32.
    if ((flags & PyBUF_FORMAT) == 0) {
      fail<py::buffer_error>(
          "an nk.Array gives its buffer only to a reader that asks for the dtype; pass "
          "memoryview(x) to have the raw bytes");
    }
    // NumPy's view becomes the exporter, with its formats and its checks of contiguity.
    return PyObject_GetBuffer(to_numpy(x).ptr(), view, flags);
  } catch (const std::exception&) {
    set_python_error("buffer");
    return -1;
  }
}

void bind_exchange(py::module_& module) {
  const py::module_ scope = module.def_submodule("exchange");
  bind_dlpack(scope);
  define(scope, "locate(x, /)", "(address, writable), or a BufferError.", [](Call& call) {
    const Array& x = shareable(call["x"]);
    return py::make_tuple(reinterpret_cast<std::uintptr_t>(x.data<void>()), x.writable());
  });
  define(scope, "lend(x, /)", "A view whose memory outlasts the work of every stream.",
         [](Call& call) { return to_python(lent(shareable(call["x"]))); });
  define(scope, "from_cuda_address(address, dtype, shape, strides, writable, owner, /)",
         "Strides are in elements.", from_cuda_address);
}

}  // namespace nk::python
