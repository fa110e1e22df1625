// Lets Ctrl-C, and Python's other signal handlers, stop a long run of kernels.

#include "core/runtime/interrupt.h"

#include <atomic>

#include "bindings/calls/python.h"
#include "core/platform/platform.h"

namespace nk::python {
namespace {

std::atomic<std::uint64_t> main_thread = 0;

void run_signal_handlers() {
  // Only the main thread runs them, so no other waits for the GIL.
  if (platform::thread_id() != main_thread) return;
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

void bind_interrupt() {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<std::uint64_t>();
  // The thread that forks is the child's main thread.
  platform::at_fork(nullptr, nullptr, [] { main_thread = platform::thread_id(); });
  set_interrupt_hook(run_signal_handlers);
}

}  // namespace nk::python
