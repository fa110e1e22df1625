// The recorder behind nk.profile.

#include "core/runtime/profile.h"

#include "bindings/calls/call.h"

namespace nk::python {
namespace {

constexpr const char* kProfileName = "numkern.profile";

py::object start_profile(Call&) {
  return checked(PyCapsule_New(new Profile, kProfileName, [](PyObject* capsule) {
    delete static_cast<Profile*>(PyCapsule_GetPointer(capsule, kProfileName));
  }));
}

py::object stop_profile(Call& call) {
  void* profile = PyCapsule_GetPointer(call["profile"].object.ptr(), kProfileName);
  if (profile == nullptr) throw py::error_already_set();
  const auto count = [](auto duration) { return std::chrono::nanoseconds(duration).count(); };
  py::list events;
  for (const Profile::Event& event : static_cast<Profile*>(profile)->stop()) {
    events.append(py::make_tuple(event.name, event.operands, to_text(event.device), event.bytes,
                                 event.thread, count(event.start.time_since_epoch()),
                                 count(event.end - event.start)));
  }
  return events;
}

}  // namespace

void bind_profile(py::module_& module) {
  define(module, "start_profile()", "", start_profile);
  define(module, "stop_profile(profile, /)",
         "(name, operands, device, bytes, thread, start, nanoseconds) for each event.",
         stop_profile);
}

}  // namespace nk::python
