#pragma once

#include <string_view>

#include "bindings/array/array_object.h"
#include "bindings/calls/interception.h"
#include "bindings/graphs/tracing.h"
#include "ops/live/live.h"

namespace nk::python {

// A live call, with the nk.Arrays that have been made during it. The GIL guards that list.
class LiveCall : public Live {
 public:
  using Live::Live;
  ~LiveCall() { forget_all(); }
  LiveCall(const LiveCall&) = delete;
  LiveCall& operator=(const LiveCall&) = delete;

  static LiveCall* active() { return static_cast<LiveCall*>(Live::active()); }

  void remember(ArrayObject& object);
  void forget(ArrayObject& object);
  void forget_all();
  // Those that are alive, and must not outlive the call.
  py::list transients() const;

  // Whether it has used an nk.Array that it neither made nor was given.
  bool uses_outer_arrays = false;
  // A gradient tape sees nothing of what NumPy does, so it needs stand-ins for all results, even
  // the small ones that are otherwise NumPy's own.
  bool keeps_stand_ins = false;
  // Until it runs: the arrays that have stand-ins, and the same on its device.
  std::vector<Array> given;
  std::vector<Array> placed;

 private:
  ArrayObject* newest_ = nullptr;
};

void meet_stranger(ArrayObject& object);

// An nk.Array as an operand. While tracing, a real one is captured, and a traced one that has
// outlived its trace is refused. One from a live call on another thread is first given its values.
inline const Array& admit_to_call(ArrayObject& object) {
  const LiveCall* call = LiveCall::active();
  note_use(object.handle());
  if (object.call != call) meet_stranger(object);
  return object.array;
}
inline Array admit(std::string_view op, ArrayObject& object) {
  const Array& array = admit_to_call(object);
  return array.is_traced() || is_tracing() ? admit_to_trace(op, array) : array;
}

// A NumPy array of the values, which shares the memory on the CPU. In a live call on a GPU it is a
// mirror: either sees writes to the other.
py::object lend_to_numpy(ArrayObject& object);

}  // namespace nk::python
