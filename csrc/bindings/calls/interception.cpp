#include "bindings/calls/interception.h"

#include <utility>

#include "bindings/calls/call.h"
#include "bindings/compile/hooks.h"

namespace nk::python {

struct Interceptor {
  py::handle function;
  const Interceptor* outer;
};

namespace {

thread_local const Interceptor* innermost_interceptor = nullptr;
// This thread's share of `interceptor_count`.
thread_local int own_interceptor_count = 0;

class InterceptorScope {
 public:
  explicit InterceptorScope(const Interceptor* interceptor)
      : before_(std::exchange(innermost_interceptor, interceptor)) {
    ++interceptor_count;
    ++own_interceptor_count;
  }
  ~InterceptorScope() {
    --interceptor_count;
    --own_interceptor_count;
    innermost_interceptor = before_;
  }
  InterceptorScope(const InterceptorScope&) = delete;
  InterceptorScope& operator=(const InterceptorScope&) = delete;

 private:
  const Interceptor* before_;
};

}  // namespace

const Interceptor* active_interceptor() { return innermost_interceptor; }

py::object call_interceptor(std::string_view name, py::handle primitive, const py::tuple& args,
                            const py::dict& kwargs) {
  const Interceptor& interceptor = *innermost_interceptor;
  const InterceptorScope scope(interceptor.outer);
  return interceptor.function(name, primitive, args, kwargs);
}

void note_exposure(py::handle array, py::handle borrower) {
  if (interceptor_count != 0) hook("note_exposure")(array, borrower);
}

void note_stray_use(py::handle array) {
  if (interceptor_count != 0) hook("note_stray_use")(array);
}

void note_use_to_other_threads(py::handle array) {
  if (interceptor_count > own_interceptor_count) hook("note_use_to_other_threads")(array);
}

void bind_interception(const py::module_& scope) {
  bind_memory_table(scope);
  define(scope, "intercept(interceptor, function, /)",
         "function(), with interceptor(name, primitive, args, kwargs) in place of each primitive.",
         [](Call& call) {
           const Interceptor interceptor{call["interceptor"].object, innermost_interceptor};
           const InterceptorScope active(&interceptor);
           return call["function"].object();
         });
}

}  // namespace nk::python
