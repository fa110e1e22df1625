#include "bindings/compile/live_call.h"

#include <thread>

#include "bindings/calls/call.h"
#include "bindings/calls/interception.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/reach.h"
#include "bindings/compile/results.h"
#include "core/overlap.h"
#include "ops/arrays/copies.h"
#include "ops/lowering/context.h"

namespace nk::python {

void LiveCall::remember(ArrayObject& object) {
  object.call = this;
  object.previous = nullptr;
  object.next = std::exchange(newest_, &object);
  if (object.next != nullptr) object.next->previous = &object;
}

void LiveCall::forget(ArrayObject& object) {
  (object.previous != nullptr ? object.previous->next : newest_) = object.next;
  if (object.next != nullptr) object.next->previous = object.previous;
  object.call = nullptr;
}

void LiveCall::forget_all() {
  while (newest_ != nullptr) forget(*newest_);
}

py::list LiveCall::transients() const {
  // Growing a Python list may collect garbage, and so change this one.
  std::vector<py::object> held;
  for (ArrayObject* object = newest_; object != nullptr; object = object->next) {
    if (object->is_transient())
      held.push_back(py::reinterpret_borrow<py::object>(object->handle()));
  }
  py::list listed;
  for (const py::object& object : held) listed.append(object);
  return listed;
}

void meet_stranger(ArrayObject& object) {
  if (object.call != nullptr) note_stray_use(object.handle());
  // The GIL is held along with the other call's lock, so that call can neither end nor wait for it.
  while (object.call != nullptr) {
    if (const std::unique_lock lock(object.call->mutex(), std::try_to_lock); lock) {
      const graph::Recorder::Pause pause;
      object.call->share(object.array, object.array.owner());
      break;
    }
    const GilRelease release;
    std::this_thread::yield();
  }
  LiveCall* call = LiveCall::active();
  if (call == nullptr || object.array.is_traced()) return;
  if (object.call != nullptr || object.role.is_stand_in) {
    call->share(object.array, object.array.owner());
  } else {
    call->uses_outer_arrays = true;
  }
}

py::object lend_to_numpy(ArrayObject& object) {
  const Array array = admit("numpy", object);
  Live* live = Live::active();
  const Array host = [&] {
    const GilRelease release(!array.device().is_cpu() || (live != nullptr && !live->is_idle()));
    const bool is_queued = live != nullptr && live->device() == array.device();
    return is_queued ? live->lend_to_host(array) : to_device(array, kCpu);
  }();
  py::object ndarray = to_numpy(host);
  note_exposure(object.handle(), ndarray);
  return ndarray;
}

namespace {

using Plans = std::shared_ptr<graph::Plans>;

// Has the call share each array that overlaps memory which NumPy can reach under another name.
void share_aliases(LiveCall& call, const Reach& reach) {
  const std::vector<Array> given = std::exchange(call.given, {});
  const std::vector<Array> placed = std::exchange(call.placed, {});
  std::vector<Array> suspects = given;
  if (call.device().is_cpu()) {
    for (const Array& outer : reach.arrays()) suspects.push_back(outer);
  }
  const std::vector<bool> is_aliased = reach.overlaps(suspects, !call.device().is_cpu());
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    if (!is_aliased[i]) continue;
    const Array& x = suspects[i];
    if (x.device() == call.device()) {
      call.share(x, x.owner());
    } else {
      call.share(placed[i], x.owner(), x);
    }
  }
  if (!reach.meets_threads()) return;
  // Another thread may use these without any sign that this call has work queued on them.
  for (const Array& outer : reach.arrays()) call.share(outer, outer.owner());
}

// Gives what the function should see for each array.
py::list enter(LiveCall& call, const py::list& objects) {
  std::vector<Array>& given = call.given;
  std::vector<Array>& placed = call.placed;
  for (const py::handle object : objects) {
    ArrayObject* ours = as_array_object(object);
    given.push_back(ours != nullptr ? admit("compile", *ours)
                                    : with_owner(borrow("compile", object).value(), object));
  }
  {
    const GilRelease release(!call.device().is_cpu());
    placed = call.admit_arguments(given);
  }
  py::list seen;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const py::object object = objects[i];
    if (as_array(object) != nullptr && given[i].device() == call.device()) {
      seen.append(object);
      continue;
    }
    const Role role = as_array(object) != nullptr ? role_of(object) : Role{.is_stand_in = true};
    const py::object stand_in = to_python(placed[i], role);
    as_array_object(stand_in)->original = object.inc_ref().ptr();
    call.remember(*as_array_object(stand_in));
    seen.append(stand_in);
  }
  return seen;
}

// Calls the function, and leaves every array with its values even if that raises.
py::list run_function(LiveCall& call, py::handle function, py::handle args, py::handle kwargs) {
  Live* outer = Live::activate(&call);
  PyObject* result = PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr());
  Live::activate(outer);
  std::optional<py::error_already_set> raised;
  py::list box;
  if (result == nullptr) {
    raised.emplace();
  } else {
    box.append(checked(result));
  }
  {
    const GilRelease release(!call.device().is_cpu() || !call.is_idle());
    call.finish();
  }
  if (raised) throw *std::move(raised);  // NOLINT(bugprone-unchecked-optional-access)
  return box;
}

// Before `real_object`, so that arrays which share memory on a GPU share it on the host.
void download_transients(LiveCall& call) {
  std::vector<Array> arrays;
  for (const py::handle object : call.transients()) {
    const ArrayObject& ours = *as_array_object(object);
    if (ours.original == nullptr && !ours.array.device().is_cpu()) arrays.push_back(ours.array);
  }
  const GilRelease release(!arrays.empty());
  call.prepare_for_host(arrays);
}

// The real object for a stand-in, which is the same each time it is asked for.
py::object real_object(const LiveCall& call, py::handle stand_in) {
  ArrayObject* object = as_array_object(stand_in);
  if (object == nullptr || !object->is_transient())
    return py::reinterpret_borrow<py::object>(stand_in);
  if (object->original == nullptr) {
    const Array array = admit("compile", *object);
    const Array host = [&] {
      const GilRelease release(!array.device().is_cpu());
      return call.to_host(array);
    }();
    py::object real = to_numpy(host);
    if (object->role.is_scalar) real = real[py::tuple()];
    object->original = real.release().ptr();
  }
  // One that stays out of reach goes on working, on the same memory as the real object.
  if (const Array* ours = as_array(object->original)) {
    object->array = *ours;
  } else if (is_ndarray(object->original)) {
    object->array = with_owner(borrow("compile", object->original).value(), object->original);
  }
  return py::reinterpret_borrow<py::object>(object->original);
}

}  // namespace

void bind_live_calls(const py::module_& scope) {
  py::class_<graph::Plans, Plans>(scope, "Plans", py::is_final()).def(py::init([](Device device) {
    const GilRelease release;
    return std::make_shared<graph::Plans>(context(device));
  }));
  py::class_<LiveCall>(scope, "LiveCall", py::is_final())
      .def(py::init<Plans>())
      .def("enter", enter)
      .def("share_aliases", share_aliases)
      .def("run", run_function)
      .def("download_transients", download_transients)
      .def("real_object", real_object)
      .def("transients", &LiveCall::transients)
      .def("close", &LiveCall::forget_all)
      .def_readwrite("may_be_plain", &LiveCall::may_be_plain)
      .def_readwrite("keeps_stand_ins", &LiveCall::keeps_stand_ins)
      .def_readonly("uses_outer_arrays", &LiveCall::uses_outer_arrays)
      .def_property_readonly("counts", [](const LiveCall& call) {
        return py::make_tuple(call.counts.operations, call.counts.elements, call.counts.kernels);
      });
  define(scope, "live_device()", "The device of this thread's live call, or None.", [](Call&) {
    return Live::active() != nullptr ? to_python(Live::active()->device()) : py::none();
  });
  define(scope, "keep_stand_ins()", "Has this thread's live call, if any, give no NumPy results.",
         [](Call&) {
           if (LiveCall* call = LiveCall::active()) {
             call->keeps_stand_ins = true;
             call->may_be_plain = false;
           }
           return py::none();
         });
  define(scope, "keeps_stand_ins()", "", [](Call&) {
    return py::bool_(LiveCall::active() != nullptr && LiveCall::active()->keeps_stand_ins);
  });
  define(scope, "is_inside()", "Whether this thread is tracing or in a live call.",
         [](Call&) { return py::bool_(is_tracing() || Live::active() != nullptr); });
  define(scope, "last_failure()", "The message of the last error from queued work.", [](Call&) {
    return py::str(Live::active() != nullptr ? Live::active()->last_failure() : "");
  });
}

}  // namespace nk::python
