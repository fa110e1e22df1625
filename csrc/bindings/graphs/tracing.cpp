#include "bindings/graphs/tracing.h"

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "bindings/graphs/python_graph.h"
#include "core/overlap.h"
#include "core/support/error.h"
#include "graph/record/known_values.h"
#include "ops/arrays/copies.h"
#include "ops/graphs/contents.h"
#include "ops/graphs/symbols.h"
#include "ops/lowering/context.h"

namespace nk::python {
namespace {

// A NumPy array up to this size is checked at each use, which catches a change that is undone
// later.
constexpr std::int64_t kMostBytesCheckedAtEachUse = 1 << 20;

// Of an array that is read in smaller parts than this, a live call uploads only those parts.
constexpr std::int64_t kMostSparseness = 16;

// The base of numkern/_graphs/scalars.py's class.
struct Symbol {
  Scalar scalar;
};

PyTypeObject* symbol_type = nullptr;

py::object checksum(py::handle ndarray) {
  // A broadcast array repeats its few bytes.
  py::list index;
  for (const py::handle stride : ndarray.attr("strides")) {
    index.append(py::slice(py::none(),
                           py::bool_(py::reinterpret_borrow<py::object>(stride))
                               ? py::object(py::none())
                               : py::int_(1),
                           py::none()));
  }
  return py::module_::import("zlib").attr("crc32")(ndarray[py::tuple(index)].attr("tobytes")("A"));
}

class Trace;
thread_local Trace* innermost_trace = nullptr;

// This thread's trace, for as long as it lives.
class Trace {
 public:
  Trace(std::optional<Device> device, std::size_t most_nodes, bool freezes)
      : recorder(device, device.has_value(), most_nodes),
        known(recorder, context(kCpu), freezes),
        outer_(std::exchange(innermost_trace, this)) {}
  ~Trace() { innermost_trace = outer_; }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // A run sees only the last values of a real NumPy array, so the function must leave them alone.
  void watch(py::handle ndarray, std::int64_t bytes) {
    const py::int_ id(reinterpret_cast<std::uintptr_t>(ndarray.ptr()));
    if (!watched_.contains(id)) {
      watched_[id] = py::make_tuple(ndarray, checksum(ndarray));
    } else if (bytes <= kMostBytesCheckedAtEachUse) {
      check_unchanged(watched_[id]);
    }
  }
  void check_watched() {
    for (const auto& [id, entry] : watched_) check_unchanged(entry);
  }

  graph::Recorder recorder;
  graph::KnownValues known;
  bool closes_over_nk_arrays = false;

 private:
  void check_unchanged(py::handle entry) {
    const py::object ndarray = entry[py::int_(0)];
    if (checksum(ndarray).equal(entry[py::int_(1)])) return;
    recorder.refuse(text(
        "the function changed a NumPy array of shape ", std::string(py::str(ndarray.attr("shape"))),
        " after using it beside a traced value, which a graph cannot repeat; use a "
        "new array for each value, or make it with nk.zeros"));
  }

  Trace* outer_;
  Live::Pause eagerly_;
  // From each array's id to the array and its checksum.
  py::dict watched_;
};

Trace& current_trace() {
  if (!is_tracing()) fail<ValueError>("no function is being traced on this thread");
  return *innermost_trace;
}

py::object record(Call& call) {
  const auto constants = call["constants"].object.cast<std::shared_ptr<Constants>>();
  const bool freezes = constants != nullptr;
  const bool is_requested = call["is_requested"].flag();
  graph::Graph graph;
  Device device;
  bool keeps_results = false;
  std::vector<bool> is_scalar;
  {
    Trace trace(call["device"].optional(&Argument::device), call["most_nodes"].integer(), freezes);
    const py::object returned = call["body"].object();
    std::vector<Array> results;
    for (const py::handle result : returned) {
      results.push_back(call.array(result));
      is_scalar.push_back(role_of(result).is_scalar);
    }
    trace.check_watched();
    graph = finish_trace(trace.recorder, results, freezes, constants);
    device = trace.recorder.device();
    keeps_results = !is_requested && (trace.closes_over_nk_arrays || !device.is_cpu());
  }
  std::unique_ptr<PythonGraph> made;
  {
    const GilRelease release;
    made = std::make_unique<PythonGraph>(std::move(graph), device, keeps_results, is_scalar,
                                         constants);
  }
  return py::cast(std::move(made));
}

py::object add_arguments(Call& call) {
  Trace& trace = current_trace();
  const CallArrays given(call["arrays"].object);
  py::list stand_ins;
  const std::vector<Array> traced = trace.recorder.add_arguments(given.arrays);
  // Of arrays that overlap, a run cannot tell which one a write was for.
  const bool overlap = find_regions(given.arrays).regions.size() < traced.size();
  for (std::size_t i = 0; i < traced.size(); ++i) {
    const bool is_read_only = overlap && !given.arrays[i].writable();
    stand_ins.append(to_python(is_read_only ? traced[i].read_only() : traced[i], given.roles[i]));
  }
  return stand_ins;
}

py::object capture(Call& call) {
  const py::handle object = call["array"].object;
  if (ArrayObject* ours = as_array_object(object))
    return to_python(admit("compile", *ours), ours->role);
  const Array view = with_owner(borrow("compile", object).value(), object);
  return to_python(current_trace().recorder.capture(view, true), {.is_stand_in = true});
}

// A traced array that starts with the values of a NumPy array.
py::object traced_copy(Call& call) {
  Trace& trace = current_trace();
  const Array kept = [&] {
    const graph::Recorder::Pause pause;
    return copy(call.array("ndarray"));
  }();
  return to_python(copy(trace.recorder.add_constant(kept)), {.is_stand_in = true});
}

py::object read_known(Call& call) {
  const std::optional<Array> values = known_values(call.array("array"));
  if (!values) return py::none();
  const graph::Recorder::Pause pause;
  return to_numpy(copy(*values));
}

void bind_symbols(const py::module_& scope) {
  py::class_<Symbol> symbol(scope, "Symbol");
  symbol_type = reinterpret_cast<PyTypeObject*>(symbol.ptr());
  symbol.def(py::init([](py::handle value, std::size_t position) {
    if (!is_tracing()) fail<ValueError>("a symbol needs a trace");
    return Symbol{trace_scalar(Argument{"compile", "a scalar", value}.number(), position)};
  }));
  symbol.def(py::init([](py::handle value, py::handle name, py::handle a, py::handle b) {
    using enum graph::Symbol::Kind;
    const auto operand = [](py::handle object) {
      return Argument{"compile", "an operand", object};
    };
    const auto kind = operand(name).choice<graph::Symbol::Kind>({{"add", add},
                                                                 {"sub", subtract},
                                                                 {"mul", multiply},
                                                                 {"truediv", divide},
                                                                 {"pow", pow},
                                                                 {"real", real},
                                                                 {"imag", imag},
                                                                 {"complex", complex}});
    return Symbol{
        trace_arithmetic(kind, operand(a).number(), operand(b).number(), operand(value).number())};
  }));
  symbol.def("_pin", [](const Symbol& self) { self.scalar.real(); });
}

}  // namespace

Array admit_to_trace(std::string_view op, const Array& array) {
  graph::Recorder* recorder = graph::Recorder::active();
  if (!array.is_traced()) {
    innermost_trace->closes_over_nk_arrays = true;
    return recorder->capture(array, true);
  }
  if (recorder == nullptr || !recorder->owns(array)) {
    fail<TypeError>(
        op,
        ": this array was traced by a compiled function and has no values outside it, or on "
        "another thread; return it from the function instead of storing it");
  }
  return array;
}

Array admit_numpy(const Array& view, py::handle ndarray, bool upload) {
  innermost_trace->watch(ndarray, view.nbytes());
  return graph::Recorder::active()->capture(with_owner(view, ndarray), false, upload);
}

std::optional<Array> known_values(const Array& traced) {
  return current_trace().known.read(traced);
}

std::optional<Scalar> as_traced_scalar(py::handle object) {
  if (PyObject_TypeCheck(object.ptr(), symbol_type) == 0) return std::nullopt;
  return object.cast<const Symbol&>().scalar;
}

void bind_tracing(const py::module_& scope) {
  bind_symbols(scope);
  py::class_<Constants, std::shared_ptr<Constants>>(scope, "Constants", py::is_final())
      .def(py::init());
  define(scope, "is_tracing()", "", [](Call&) { return py::bool_(is_tracing()); });
  define(scope, "record(body, device, is_requested, constants, most_nodes, /)",
         "Records body(), which returns arrays. With constants, closed-over arrays are frozen.",
         record);
  define(scope, "add_arguments(arrays, /)", "Stand-ins for further arguments.", add_arguments);
  define(scope, "capture(array, /)", "A stand-in for an array that the graph keeps.", capture);
  define(scope, "traced_copy(ndarray, /)", "", traced_copy);
  define(scope, "read_known(array, /)", "A copy of values that never change, or None.", read_known);
  define(scope, "note_lent(array, /)", "Refuses any later write to its memory.", [](Call& call) {
    current_trace().recorder.note_lent(call.array("array"));
    return py::none();
  });
  define(scope, "require(verdict, message, /)",
         "Each run of the graph raises a ValueError unless this fresh 0-d bool is true.",
         [](Call& call) {
           current_trace().recorder.require(call.array("verdict"), py::str(call["message"].object));
           return py::none();
         });
  define(scope, "note_closed_over_nk_array()", "", [](Call&) {
    current_trace().closes_over_nk_arrays = true;
    return py::none();
  });
  define(scope, "obstacle()", "Why this trace cannot be replayed, or ''.",
         [](Call&) { return py::str(current_trace().recorder.obstacle()); });
  define(scope, "trace_size()", "(operations, their elements)", [](Call&) {
    const std::vector<graph::Node>& nodes = current_trace().recorder.graph().nodes;
    std::int64_t elements = 0;
    for (const graph::Node& node : nodes)
      elements += std::max(node.outputs[0].size(), node.inputs.empty() ? 0 : node.inputs[0].size());
    return py::make_tuple(nodes.size(), elements);
  });
  define(scope, "touched_arguments()", "Whether an operation has used much of each so far.",
         [](Call&) {
           const graph::Graph& graph = current_trace().recorder.graph();
           std::unordered_set<graph::BlockId> touched;
           for (const graph::Node& node : graph.nodes) {
             for_each_operand(node, [&](const graph::View& view) {
               if (view.block < graph.blocks.size() &&
                   graph.blocks[view.block].role == graph::Block::Role::argument &&
                   view.size() * itemsize(view.dtype) * kMostSparseness >=
                       graph.blocks[view.block].bytes)
                 touched.insert(view.block);
             });
           }
           py::list answers;
           for (const graph::View& argument : graph.arguments)
             answers.append(touched.contains(argument.block));
           return answers;
         });
  define(scope, "untraced(function, /)", "function(), with its operations run.", [](Call& call) {
    const graph::Recorder::Pause pause;
    return call["function"].object();
  });
  define(scope, "any_overlap(arrays, /)", "", [](Call& call) {
    const CallArrays given(call["arrays"].object);
    return py::bool_(find_regions(given.arrays).regions.size() < given.arrays.size());
  });
}

}  // namespace nk::python
