// Traces with their guards: the whole of a replayed call, but for building its result.

#include "bindings/calls/call.h"
#include "bindings/calls/method.h"
#include "bindings/compile/guards.h"
#include "bindings/compile/live_call.h"
#include "bindings/graphs/python_graph.h"
#include "core/support/error.h"

namespace nk::python {
namespace {

struct GuardedGraph {
  bool hold(Guards::Found& found, CallArrays& given) const {
    if (!guards->hold(found)) return false;
    given.arrays.reserve(found.arrays.size());
    for (const py::handle array : found.arrays) given.add(array);
    return given.layout() == layout;
  }

  // The results and then the wanted objects, or None if the trace does not hold.
  py::object run(Guards::Found& found) const {
    CallArrays given;
    if (!hold(found, given)) return py::none();
    py::object outputs = graph->call(given, argument_count, found.scalars);
    for (const std::uint32_t slot : outputs.is_none() ? std::span<const std::uint32_t>() : wanted)
      PyList_Append(outputs.ptr(), found.slots[slot].ptr());
    return outputs;
  }

  // The Python object that holds this keeps these two alive.
  const Guards* guards;
  const PythonGraph* graph;
  CallArrays::Layout layout;
  std::size_t argument_count;
  // Slots whose objects the result or the edits need.
  std::vector<std::uint32_t> wanted;
};

Guards::Found roots_of(py::handle function, py::handle args, py::handle kwargs) {
  Guards::Found found;
  for (const py::handle root : {function, args, kwargs})
    found.slots.push_back(py::reinterpret_borrow<py::object>(root));
  return found;
}

Guards::Found roots_of(const Call& call) {
  return roots_of(call["function"].object, call["args"].object, call["kwargs"].object);
}

// Straight from an instance of T's class: a cast would first look the type up again.
template <class T>
const T& value_of(const Argument& instance) {
  const auto held =
      reinterpret_cast<py::detail::instance*>(instance.object.ptr())->get_value_and_holder();
  if (!held.holder_constructed()) instance.refuse("initialised");
  return *held.value_ptr<T>();
}

template <class T>
const T& self_of(const Call& call) {
  return value_of<T>(call["self"]);
}

// None inside a compiled call.
py::object signature_key(py::handle args, py::handle kwargs) {
  if (is_tracing() || Live::active() != nullptr) return py::none();
  // Short enough for Python's fast comparison of small integers.
  return py::int_(signature_of(args, kwargs) >> 4);
}

// The attributes that a call reads of the classes in numkern/_compile. Held for ever.
struct AttributeNames {
  static py::handle interned(const char* name) {
    return checked(PyUnicode_InternFromString(name)).release();
  }

  py::handle dispatcher = interned("_dispatcher");
  py::handle function = interned("_function");
  py::handle cases = interned("cases");
  py::handle call = interned("call");
  py::handle replays = interned("replays");
  py::handle replayed = interned("replayed");
  py::handle graph = interned("graph");
  py::handle deliver = interned("deliver");
};

const AttributeNames* attribute_names = nullptr;
PyTypeObject* guarded_graph_type = nullptr;

// The function's result by the first of the case's replays that holds; null if none does.
py::object try_replays(py::handle known, py::handle function, py::handle args, py::handle kwargs) {
  const AttributeNames& names = *attribute_names;
  const py::tuple replays = py::getattr(known, names.replays);
  for (const py::handle replay : items_in(replays)) {
    const py::object graph = py::getattr(replay, names.graph);
    const Argument instance{"compile", "a replay's graph", graph};
    if (Py_TYPE(graph.ptr()) != guarded_graph_type) instance.refuse("a GuardedGraph");
    Guards::Found found = roots_of(function, args, kwargs);
    const py::object outputs = value_of<GuardedGraph>(instance).run(found);
    if (outputs.is_none()) continue;
    py::setattr(known, names.replayed, py::getattr(known, names.replayed) + py::int_(1));
    return checked(PyObject_CallOneArg(py::getattr(replay, names.deliver).ptr(), outputs.ptr()));
  }
  return {};
}

// CompiledFunction.__call__, which in Python would take a third of a small replayed call.
PyObject* call_compiled(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count,
                        PyObject* keywords) {
  return guarded("compile", [&] {
    if (count == 0) fail<TypeError>("__call__() is missing the argument 'self'");
    const AttributeNames& names = *attribute_names;
    const auto [args, kwargs] = packed(values + 1, count - 1, keywords);
    const py::object dispatcher = py::getattr(values[0], names.dispatcher);
    const py::object function = py::getattr(values[0], names.function);
    const py::object key = signature_key(args, kwargs);
    const py::object cases = py::getattr(dispatcher, names.cases);
    const auto known = py::reinterpret_borrow<py::object>(PyDict_GetItem(cases.ptr(), key.ptr()));
    if (py::object result = known ? try_replays(known, function, args, kwargs) : py::object())
      return result;
    const std::array arguments{dispatcher.ptr(), function.ptr(),
                               key.ptr(),        known ? known.ptr() : Py_None,
                               args.ptr(),       kwargs.ptr()};
    return checked(
        PyObject_VectorcallMethod(names.call.ptr(), arguments.data(), arguments.size(), nullptr));
  });
}

py::object make_call_method() {
  // Python keeps a pointer to this.
  static PyMethodDef method{"__call__",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_compiled)),
                            METH_FASTCALL | METH_KEYWORDS,
                            "__call__(self, /, *args, **kwargs)\n--\n\nCalls the function."};
  return unbound_method(checked(PyCFunction_NewEx(&method, nullptr, py::str("numkern").ptr())));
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
         "The results and then the wanted objects, or None if the trace does not hold.",
         [](Call& call) {
           Guards::Found found = roots_of(call);
           return self_of<GuardedGraph>(call).run(found);
         });
  guarded_graph_type = reinterpret_cast<PyTypeObject*>(graph.inc_ref().ptr());
  attribute_names = new AttributeNames;
  define(scope, "signature(args, kwargs, /)",
         "A hash of the arguments' types and layouts; None inside a compiled call.",
         [](Call& call) { return signature_key(call["args"].object, call["kwargs"].object); });
  define(scope, "call_method()",
         "A method that replays a call, or else gives it to the dispatcher.",
         [](Call&) { return make_call_method(); });
}

}  // namespace nk::python
