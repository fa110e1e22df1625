// Keeps a Python that is shutting down from unwinding daemon threads through this module.
//
// Before 3.14, such a Python calls pthread_exit in any other thread that asks for the GIL, which
// almost any call into Python may do. glibc then unwinds the stack: destructors drop references
// without the GIL, and a noexcept frame aborts the process.
//
// The unwinder calls a frame's personality routine before it runs anything in that frame, and
// CMakeLists.txt makes the one below the routine of the whole module. It leaves the thread waiting
// for the process to end, as Python 3.14 does. So code that calls Python has two rules:
//   - Hold no lock, and be inside no static's initializer, since the call may never return.
//   - Mark noexcept any function that libnumkern calls, such as a deleter. A frame with nothing to
//     clean up has no personality routine, and the unwinder would go on into the library's frames.

#ifdef __linux__

#include <unistd.h>
#include <unwind.h>

extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) == 0) {
    return __real___gxx_personality_v0(version, actions, kind, exception, context);
  }
  while (true) pause();
}

}  // extern "C"

#endif
