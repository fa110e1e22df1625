// A trace with its guards: the whole of a replayed call, but for building its result.

#include "bindings/calls/call.h"
#include "bindings/compile/guards.h"
#include "bindings/compile/live_call.h"
#include "bindings/graphs/python_graph.h"

namespace nk::python {
namespace {

struct GuardedGraph {
  bool hold(Guards::Found& found, CallArrays& given) const {
    if (!guards->hold(found)) return false;
    for (const py::handle array : found.arrays) given.add(array);
    return given.layout() == layout;
  }

  // The Python object that holds this keeps these two alive.
  const Guards* guards;
  const PythonGraph* graph;
  CallArrays::Layout layout;
  std::size_t argument_count;
  // Slots whose objects the result or the edits need.
  std::vector<std::uint32_t> wanted;
};

Guards::Found roots_of(const Call& call) {
  Guards::Found found;
  for (const py::handle root :
       {call["function"].object, call["args"].object, call["kwargs"].object})
    found.slots.push_back(py::reinterpret_borrow<py::object>(root));
  return found;
}

// Straight from the instance: a cast would first look the type up again.
template <class T>
const T& self_of(const Call& call) {
  const auto held =
      reinterpret_cast<py::detail::instance*>(call["self"].object.ptr())->get_value_and_holder();
  if (!held.holder_constructed()) call["self"].refuse("initialised");
  return *held.value_ptr<T>();
}

py::object replay(Call& call) {
  const auto& self = self_of<GuardedGraph>(call);
  Guards::Found found = roots_of(call);
  CallArrays given;
  if (!self.hold(found, given)) return py::none();
  py::object outputs = self.graph->call(given, self.argument_count, found.scalars);
  for (const std::uint32_t slot :
       outputs.is_none() ? std::span<const std::uint32_t>() : self.wanted)
    PyList_Append(outputs.ptr(), found.slots[slot].ptr());
  return outputs;
}

}  // namespace

void bind_replays(const py::module_& scope) {
  py::class_<Guards> guards(scope, "Guards", py::is_final());
  guards.def(py::init<const py::list&, const py::list&, std::size_t>());
  define(guards, "fingerprint(self, function, args, kwargs, /)", "(values, floats, sizes)",
         [](Call& call) {
           Guards::Found found = roots_of(call);
           const auto [values, floats, sizes] = self_of<Guards>(call).fingerprint(found);
           return py::make_tuple(values, floats, sizes);
         });
  define(guards, "objects(self, function, args, kwargs, slots, /)",
         "What those slots hold, or None.", [](Call& call) {
           Guards::Found found = roots_of(call);
           self_of<Guards>(call).fingerprint(found);
           py::list objects;
           for (const py::handle slot : call["slots"].object) {
             const py::object& held = found.slots[slot.cast<std::size_t>()];
             objects.append(held ? held : py::none());
           }
           return objects;
         });
  define(guards, "first_failure(self, function, args, kwargs, /)", "A slot's number, or -1.",
         [](Call& call) {
           Guards::Found found = roots_of(call);
           return py::int_(self_of<Guards>(call).first_failure(found));
         });

  py::class_<GuardedGraph> graph(scope, "GuardedGraph", py::is_final());
  graph.def(py::init([](const Guards& guards, const PythonGraph& graph, const py::list& arrays,
                        std::size_t argument_count, const py::list& wanted) {
    GuardedGraph made{&guards, &graph, CallArrays(arrays).layout(), argument_count};
    for (const py::handle slot : wanted) made.wanted.push_back(slot.cast<std::uint32_t>());
    return made;
  }));
  define(graph, "run(self, function, args, kwargs, /)",
         "The results and then the wanted objects, or None if the trace does not hold.", replay);
  define(scope, "signature(args, kwargs, /)",
         "A hash of the arguments' types and layouts; None inside a compiled call.",
         [](Call& call) -> py::object {
           if (is_tracing() || Live::active() != nullptr) return py::none();
           // Short enough for Python's fast comparison of small integers.
           return py::int_(signature_of(call["args"].object, call["kwargs"].object) >> 4);
         });
}

}  // namespace nk::python
