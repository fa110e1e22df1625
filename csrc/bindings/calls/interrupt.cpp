// Lets Ctrl-C, and Python's other signal handlers, stop a long run of kernels.

#include "core/runtime/interrupt.h"

#include <pthread.h>

#include <atomic>

#include "bindings/calls/python.h"

namespace nk::python {
namespace {

std::atomic<unsigned long> main_thread = 0;

void run_signal_handlers() {
  // Only the main thread runs them, so no other waits for the GIL.
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

void bind_interrupt() {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  // The thread that forks is the child's main thread.
  pthread_atfork(nullptr, nullptr, [] { main_thread = pthread_self(); });
  set_interrupt_hook(run_signal_handlers);
}

}  // namespace nk::python
