#include "ops/arrays/devices.h"

#include "bindings/calls/call.h"
#include "core/runtime/allocation_failures.h"
#include "core/support/error.h"
#include "ops/arrays/gpu_choice.h"

namespace nk::python {
namespace {

template <class Work>
auto without_gil(Work&& work) {
  const GilRelease release;
  return work();
}

void bind_memory(const py::module_& memory) {
  define(memory, "stats(device)", "(in_use, cached, peak, system_allocations)", [](Call& call) {
    const Device device = call["device"].device();
    const MemoryStats stats = without_gil([&] { return memory_stats(device); });
    return py::make_tuple(stats.in_use, stats.cached, stats.peak, stats.system_allocations);
  });
  define(memory, "empty_cache(device=None)",
         "Give the pool's cached blocks back to the system, on one device or on all.",
         [](Call& call) {
           const std::optional<Device> device = call["device"].optional(&Argument::device);
           without_gil([&] { empty_cache(device); });
           return py::none();
         });
  define(memory, "set_limit(nbytes, device='cpu')",
         "Cap the bytes that the pool holds, in use and cached. None lifts the cap.",
         [](Call& call) {
           const std::optional<std::int64_t> bytes = call["nbytes"].optional(&Argument::integer);
           if (bytes && *bytes < 0) fail<ValueError>("set_limit: nbytes=", *bytes, " is negative");
           const Device device = call["device"].device();
           without_gil([&] { set_memory_limit(bytes, device); });
           return py::none();
         });
  define(memory, "fail_allocation_after(count)",
         "For tests: serve this many requests, then fail one. A negative count fails none.",
         [](Call& call) {
           allocations_before_failure = call["count"].integer();
           return py::none();
         });
}

}  // namespace

void bind_devices(py::module_& module) {
  define(module, "devices()", "The usable devices, the CPU first.", [](Call&) {
    py::list listed;
    for (const Device device : without_gil(devices)) listed.append(to_python(device));
    return listed;
  });
  define(module, "device_details(device)", "What `python -m numkern` prints of a device.",
         [](Call& call) { return py::str(device_info(call["device"].device()).details); });
  define(module, "why_unusable(device)", "Why it cannot run kernels, and what to do; or ''.",
         [](Call& call) {
           const Device device = call["device"].device();
           return py::str(without_gil([&] { return why_unusable(device); }));
         });
  define(module, "cuda_libraries()", "Each library's file, or why it does not load.", [](Call&) {
    py::dict states;
    for (const auto& [name, state] : without_gil(cuda_libraries))
      states[py::str(name)] = py::module_::import("os").attr("fsdecode")(py::bytes(state));
    return states;
  });
  define(module, "synchronize(device=None)", "Wait for the work queued on one device, or on all.",
         [](Call& call) {
           const std::optional<Device> device = call["device"].optional(&Argument::device);
           without_gil([&] { synchronize(device); });
           return py::none();
         });
  define(module, "set_num_threads(n, /)", "Set how many threads a CPU kernel may use.",
         [](Call& call) {
           const std::int64_t count = call["n"].integer();
           without_gil([&] { set_num_threads(count); });
           return py::none();
         });
  define(module, "get_num_threads()", "How many threads a CPU kernel may use.",
         [](Call&) { return py::int_(num_threads()); });
  bind_memory(module.def_submodule("memory"));
}

}  // namespace nk::python
