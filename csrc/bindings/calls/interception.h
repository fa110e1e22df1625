#pragma once

#include <atomic>
#include <string_view>

#include "bindings/calls/python.h"

namespace nk::python {

// A Python function that is given each call of a primitive on one thread, and gives its result.
struct Interceptor;

// On all threads together. It spares an ordinary call the look-up of a thread-local variable.
inline std::atomic<int> interceptor_count = 0;

const Interceptor* active_interceptor();

inline bool is_intercepted() {
  return interceptor_count.load(std::memory_order_relaxed) != 0 && active_interceptor() != nullptr;
}

// Gives a call to the active interceptor. Its own calls go to the next one out, if there is one.
py::object call_interceptor(std::string_view name, py::handle primitive, const py::tuple& args,
                            const py::dict& kwargs);

// Tells the gradient tapes of all threads that code which no interceptor sees can reach the array:
// through `borrower`, a NumPy array, for as long as that lives, or if that is None for good.
void note_exposure(py::handle array, py::handle borrower);
// Tells them that the array is used outside the live call that made it.
void note_stray_use(py::handle array);
// Tells the tapes of other threads that this one uses the array.
void note_use_to_other_threads(py::handle array);

inline void note_use(py::handle array) {
  if (interceptor_count.load(std::memory_order_relaxed) != 0) note_use_to_other_threads(array);
}

void bind_interception(const py::module_& scope);
void bind_memory_table(const py::module_& scope);

}  // namespace nk::python
