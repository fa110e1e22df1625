// What numkern/_graphs builds nk.Graph on.

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "bindings/graphs/graph_data.h"
#include "bindings/graphs/python_graph.h"
#include "core/support/error.h"
#include "graph/format/verify.h"
#include "ops/arrays/copies.h"
#include "ops/graphs/contents.h"
#include "ops/graphs/executable.h"
#include "ops/lowering/precision.h"

namespace nk::python {
namespace {

py::object run(Call& call) {
  if (is_tracing()) {
    graph::Recorder::active()->refuse(
        "a Graph cannot be called while tracing; call the function that it was traced from");
  }
  const auto* self = call["self"].object.cast<const PythonGraph*>();
  if (self == nullptr) call["self"].refuse("a graph");
  const CallArrays given(call["arrays"].object);
  const py::tuple scalars(py::reinterpret_borrow<py::object>(call["scalars"].object));
  const SmallVector<py::handle, 4> values(scalars.begin(), scalars.end());
  return self->call(given, given.arrays.size(), values);
}

py::object from_data(Call& call) {
  const Device device = call["device"].device();
  const Live::Pause eagerly;
  graph::Graph graph = graph_from_data(call["data"].object);
  for (const auto& [block, bytes] : py::reinterpret_borrow<py::dict>(call["contents"].object)) {
    const py::object ndarray = numpy().attr("frombuffer")(bytes, "uint8");
    const graph::Recorder::Pause pause;
    // A copy from the pool is aligned for every dtype.
    graph.contents.emplace(block.cast<graph::BlockId>(), copy(borrow(call.op(), ndarray).value()));
  }
  verify(graph);
  // Nothing else can reach these values now, so they move to the device once.
  for (auto& [block, bytes] : graph.contents) bytes = to_device(bytes, device);
  std::unique_ptr<PythonGraph> made;
  {
    const GilRelease release;
    made = std::make_unique<PythonGraph>(std::move(graph), device, false);
  }
  made->check_precision();
  return py::cast(std::move(made));
}

}  // namespace

void bind_graphs(py::module_& module) {
  const py::module_ scope = module.def_submodule("graphs");
  py::class_<PythonGraph> graph(scope, "Executable", py::is_final());
  reinterpret_cast<PyTypeObject*>(graph.ptr())->tp_new = nullptr;
  graph.def_property_readonly("device", [](const PythonGraph& self) { return self.device(); })
      .def_property_readonly("kernel_count",
                             [](const PythonGraph& self) { return self.optimized().nodes.size(); })
      .def_property_readonly(
          "changes_state",
          [](const PythonGraph& self) { return changes_closed_over_state(self.recorded()); })
      .def("check_precision", [](const PythonGraph& self) { self.check_precision(); })
      .def("recorded", [](const PythonGraph& self) { return graph_to_data(self.recorded()); })
      .def("optimized", [](const PythonGraph& self) { return graph_to_data(self.optimized()); })
      .def("closed_over",
           [](const PythonGraph& self) {
             py::list arrays;
             for (const auto& [block, bytes] : self.recorded().contents)
               arrays.append(to_python(bytes));
             return arrays;
           })
      .def("contents", [](const PythonGraph& self) {
        const Live::Pause eagerly;
        py::dict contents;
        for (const auto& [block, bytes] : self.recorded().contents) {
          contents[py::int_(block)] =
              to_numpy(read_contents(self.recorded(), block)).attr("tobytes")();
        }
        return contents;
      });
  define(graph, "run(self, arrays, scalars, /)",
         "The results, or None if the graph does not hold for these scalars.", run);
  define(scope, "operand_count(op, /)", "Of a scalar operation.", [](Call& call) {
    const auto* row = std::ranges::find(kScalarOps, call["op"].object.cast<std::string_view>(),
                                        &ScalarOpInfo::name);
    if (row == kScalarOps.end()) call["op"].refuse("the name of a scalar operation");
    return py::int_(row->arity);
  });
  define(scope, "from_data(data, contents, device, /)", "", from_data);
  bind_tracing(scope);

  const py::module_ calls = module.def_submodule("calls");
  define(calls, "allow_float32(allowed, /)",
         "Lets this thread's float64 work be done in float32, or not. Gives the old setting.",
         [](Call& call) { return py::bool_(allow_float32(call["allowed"].object.cast<bool>())); });
  define(calls, "narrows_float64(device, /)", "Whether that is so on this device.",
         [](Call& call) { return py::bool_(narrows_float64(call["device"].device())); });
  bind_replays(calls);
  bind_reach(calls);
  bind_live_calls(calls);
  bind_host_calls(calls);
  bind_results(calls);
}

}  // namespace nk::python
