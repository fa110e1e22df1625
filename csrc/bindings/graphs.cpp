// What numkern/_graphs builds nk.compile and nk.Graph on.

#include "bindings/call.h"
#include "bindings/graph_data.h"
#include "bindings/numpy.h"
#include "bindings/tracing.h"
#include "core/error.h"
#include "core/overlap.h"
#include "ops/copies.h"
#include "ops/graphs/contents.h"
#include "ops/graphs/executable.h"
#include "ops/graphs/verify.h"

namespace nk::python {
namespace {

// The array arguments of a call, which borrow the caller's memory.
struct CallArrays {
  explicit CallArrays(py::handle objects) {
    arrays.reserve(py::len(objects));
    for (const py::handle object : objects) {
      if (const Array* array = as_array(object)) {
        has_nk_array = true;
        arrays.push_back(admit("compile", *array));
        continue;
      }
      const py::object ndarray = to_ndarray("compile", object);
      std::optional<Array> view = borrow("compile", ndarray);
      if (!view) {
        mended.push_back({arrays.size(), ndarray, native_copy(ndarray)});
        view = borrow("compile", mended.back().native);
        if (!ndarray.attr("flags").attr("writeable").cast<bool>()) view = view->read_only();
      }
      arrays.push_back(std::move(view).value());
    }
  }

  // Unaligned and byte-swapped arrays go in as copies.
  struct Mended {
    std::size_t position;
    py::object original;
    py::object native;
  };

  std::vector<Array> arrays;
  std::vector<Mended> mended;
  bool has_nk_array = false;
};

struct PythonGraph : Executable {
  using Executable::Executable;

  // Whether results are nk.Arrays on the device even if every argument is NumPy's.
  bool keeps_results = false;
};

py::object make_graph(graph::Graph graph, Device device, bool keeps_results,
                      const std::shared_ptr<Constants>& constants = nullptr) {
  std::unique_ptr<PythonGraph> made;
  {
    const GilRelease release;
    made = std::make_unique<PythonGraph>(std::move(graph), device, constants);
  }
  made->keeps_results = keeps_results;
  return py::cast(std::move(made));
}

py::object trace(Call& call) {
  const std::optional<Device> requested = call["device"].optional(&Argument::device);
  const CallArrays given(call["arrays"].object);
  const auto constants = call["constants"].object.cast<std::shared_ptr<Constants>>();
  graph::Graph graph;
  Device device;
  CaptureLog log;
  log.has_nk_arguments = given.has_nk_array;
  {
    graph::Recorder recorder(requested, requested.has_value());
    py::list stand_ins;
    for (const Array& stand_in : recorder.add_arguments(given.arrays))
      stand_ins.append(to_python(stand_in));
    const py::object returned = call["body"].object(stand_ins);
    std::vector<Array> results;
    for (const py::handle result : returned) results.push_back(call.array(result));
    log.check_unchanged();
    graph = finish_trace(recorder, results, call["freeze"].flag(), constants);
    device = recorder.device();
  }
  return make_graph(std::move(graph), device, !requested && (log.has_nk_arrays || !device.is_cpu()),
                    constants);
}

// All that a trace depends on in its array arguments, as bytes to look it up by.
py::object layout_key(Call& call) {
  const CallArrays given(call["arrays"].object);
  const std::vector<Array>& arrays = given.arrays;
  const Regions found = arrays.size() > 1 ? find_regions(arrays) : Regions();
  SmallVector<std::int64_t, 32> key;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    key.push_back(static_cast<int>(x.dtype()) | static_cast<int>(x.device().kind) << 8 |
                  x.device().index << 16);
    key.push_back(static_cast<std::int64_t>(x.ndim()));
    for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
      key.push_back(x.shape()[axis]);
      key.push_back(x.shape()[axis] > 1 ? x.strides()[axis] : 0);
    }
    if (found.places.empty()) continue;
    key.push_back(static_cast<std::int64_t>(found.places[i].region));
    key.push_back(found.places[i].offset);
  }
  return py::bytes(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(std::int64_t));
}

// Whether a run is sure to be over before giving up the GIL would pay.
bool is_brief(const PythonGraph& graph) {
  constexpr std::int64_t kBriefElements = 1 << 14;
  if (!graph.device().is_cpu()) return false;
  std::int64_t elements = 0;
  for (const graph::Node& node : graph.optimized().nodes) {
    elements += std::max(node.outputs[0].size(), node.inputs.empty() ? 0 : node.inputs[0].size());
    if (elements > kBriefElements) return false;
  }
  return true;
}

py::object run(Call& call) {
  if (is_tracing())
    fail<TypeError>(
        "a Graph cannot be called while tracing; call the function that it was traced from");
  const auto* self = call["self"].object.cast<const PythonGraph*>();
  if (self == nullptr) call["self"].refuse("a graph");
  const PythonGraph& graph = *self;
  const CallArrays given(call["arrays"].object);
  SmallVector<Scalar, 4> scalars;
  for (const py::handle scalar : call["scalars"].object)
    scalars.push_back(Argument{"graph", "a scalar", scalar}.scalar());
  const bool stays = graph.keeps_results || std::ranges::any_of(given.arrays, [](const Array& x) {
                       return !x.device().is_cpu();
                     });

  std::optional<std::vector<Array>> results;
  {
    const GilRelease release(!is_brief(graph));
    results = graph.run(given.arrays, scalars);
    for (Array& result : results && !stays ? std::span(*results) : std::span<Array>())
      result = to_device(result, kCpu);
  }
  if (!results) return py::none();
  for (const auto& [position, original, native] : given.mended) {
    if (graph.writes_argument(position)) numpy().attr("copyto")(original, native);
  }
  if (stays || given.has_nk_array) call.use_device(graph.device());
  py::list converted(results->size());
  for (std::size_t i = 0; i < results->size(); ++i)
    converted[i] = call.to_result(std::move((*results)[i]), true);
  return converted;
}

py::object from_data(Call& call) {
  const Device device = call["device"].device();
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
  return make_graph(std::move(graph), device, false);
}

}  // namespace

void bind_graphs(py::module_& module) {
  const py::module_ scope = module.def_submodule("graphs");
  py::class_<Constants, std::shared_ptr<Constants>>(scope, "Constants", py::is_final())
      .def(py::init());
  py::class_<PythonGraph> graph(scope, "Executable", py::is_final());
  reinterpret_cast<PyTypeObject*>(graph.ptr())->tp_new = nullptr;
  graph.def_property_readonly("device", [](const PythonGraph& self) { return self.device(); })
      .def_property_readonly("kernel_count",
                             [](const PythonGraph& self) { return self.optimized().nodes.size(); })
      .def_property_readonly(
          "changes_state",
          [](const PythonGraph& self) { return changes_closed_over_state(self.recorded()); })
      .def("recorded", [](const PythonGraph& self) { return graph_to_data(self.recorded()); })
      .def("optimized", [](const PythonGraph& self) { return graph_to_data(self.optimized()); })
      .def("contents", [](const PythonGraph& self) {
        py::dict contents;
        for (const auto& [block, bytes] : self.recorded().contents) {
          contents[py::int_(block)] =
              to_numpy(read_contents(self.recorded(), block)).attr("tobytes")();
        }
        return contents;
      });
  define(graph, "run(self, arrays, scalars, /)",
         "The results, or None if the graph does not hold for these scalars.", run);
  define(scope, "trace(body, arrays, device, freeze, constants, /)",
         "Records body(stand-ins), which returns arrays.", trace);
  define(scope, "operand_count(op, /)", "Of a scalar operation.", [](Call& call) {
    const auto* row = std::ranges::find(kScalarOps, call["op"].object.cast<std::string_view>(),
                                        &ScalarOpInfo::name);
    if (row == kScalarOps.end()) call["op"].refuse("the name of a scalar operation");
    return py::int_(row->arity);
  });
  define(scope, "layout_key(arrays, /)", "", layout_key);
  define(scope, "from_data(data, contents, device, /)", "", from_data);
}

}  // namespace nk::python
