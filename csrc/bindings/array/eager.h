#pragma once

#include "bindings/array/array_object.h"
#include "bindings/calls/interception.h"
#include "bindings/compile/live_call.h"

// A shortcut may pass over `Call` only where no compiled call or interceptor has a say.
namespace nk::python {

inline bool is_eager_call() {
  return Live::active() == nullptr && !is_tracing() && interceptor_count == 0;
}

// The array of an ordinary nk.Array on the CPU; null for any other object.
inline const Array* as_eager_array(py::handle x) {
  const ArrayObject* object = as_array_object(x);
  const bool is_eager = object != nullptr && object->call == nullptr && !object->is_transient() &&
                        object->array.device().is_cpu() && !object->array.is_traced();
  return is_eager ? &object->array : nullptr;
}

}  // namespace nk::python
