#include "bindings/compile/reach.h"

#include <pybind11/numpy.h>

#include <algorithm>
#include <unordered_map>

#include "bindings/array/array_object.h"
#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "core/overlap.h"

namespace nk::python {
namespace {

// A library's objects may lead anywhere, and are entered only for the arrays that they wrap.
constexpr int kLevelsInLibraryObjects = 6;
constexpr int kMostLibraryObjects = 2000;
constexpr std::size_t kWorkOfAnObject = 32;
constexpr int kDeepestTuple = 64;
constexpr std::size_t kMostRemembered = 4096;

// A hook's answer about a class, a module or a function's code, which is kept alive meanwhile.
py::object remembered_answer(PyObject* key, const char* question, py::handle subject) {
  // Never destroyed, since Python may be gone by then.
  static auto& answers = *new std::unordered_map<PyObject*, std::pair<py::object, py::object>>;
  if (const auto found = answers.find(key); found != answers.end()) return found->second.second;
  py::object answer = hook(question)(subject);
  // Dropped last, since that may run Python code.
  const auto forgotten = answers.size() >= kMostRemembered ? std::exchange(answers, {})
                                                           : std::decay_t<decltype(answers)>();
  answers.try_emplace(key, py::reinterpret_borrow<py::object>(key), answer);
  return answer;
}

Origin origin_of(PyObject* class_or_module) {
  return static_cast<Origin>(
      remembered_answer(class_or_module, "origin_of", class_or_module).cast<int>());
}

// The set of names in the user's function; None for a library's.
py::object names_of(PyObject* function) {
  return remembered_answer(PyFunction_GET_CODE(function), "names_of", function);
}

// Whether objects of its type hold nothing, and are no arrays.
bool is_leaf(PyObject* object) {
  return !PyType_IS_GC(Py_TYPE(object)) && as_array(object) == nullptr && !is_ndarray(object);
}

bool is_builtin_container(PyObject* object) {
  return PyList_CheckExact(object) || PyDict_CheckExact(object) || PyCell_Check(object) ||
         PyMethod_Check(object);
}

// Whether a gateway might stand for it. Python decides.
bool may_be_library_entry(PyObject* value) {
  if (PyModule_Check(value)) return origin_of(value) != Origin::user;
  if (PyFunction_Check(value)) return names_of(value).is_none();
  if (PyType_Check(value) || as_array(value) != nullptr) return false;
  const Origin origin = origin_of(reinterpret_cast<PyObject*>(Py_TYPE(value)));
  return origin == Origin::generator || origin == Origin::gateway ||
         (origin != Origin::user && PyCallable_Check(value) != 0);
}

}  // namespace

Reach::Reach(const py::iterable& roots, const py::iterable& sought) {
  for (const py::handle object : sought) sought_.insert(object.ptr());
  for (const py::handle root : roots) meet(root.ptr(), -1);
  // The list keeps all that was seen alive, so that no address is reused meanwhile.
  for (std::size_t i = 0; i < pending_.size(); ++i) enter(Pending(pending_[i]));
  pending_.clear();
}

Origin Reach::note(Origin origin) {
  meets_threads_ = meets_threads_ || origin == Origin::threading;
  meets_frameworks_ = meets_frameworks_ || origin == Origin::framework;
  return origin == Origin::framework ? Origin::library : origin;
}

bool Reach::meet(PyObject* object, int depth_left) {
  if (const ArrayObject* ours = as_array_object(object)) {
    if (ours->is_transient() || ours->array.is_traced()) return true;
    arrays_.push_back(ours->array);
    return false;
  }
  if (is_ndarray(object)) {
    const auto* fields = py::detail::array_proxy(object);
    const auto first = reinterpret_cast<std::intptr_t>(fields->data);
    Span span{first, first + py::reinterpret_borrow<py::array>(object).itemsize()};
    for (int axis = 0; axis < fields->nd; ++axis) {
      (fields->strides[axis] < 0 ? span.begin : span.end) +=
          (fields->dimensions[axis] - 1) * fields->strides[axis];
    }
    numpy_spans_.push_back(span);
    if (depth_left < 0) ndarrays.append(object);
    return depth_left < 0 && sought_.contains(object);
  }
  if (PyObject_IS_GC(object) == 0) return false;
  if (PyTuple_Check(object)) {
    // A tuple cannot be changed, so what holds it must know what it holds.
    if (tuple_depth_ >= kDeepestTuple || !seen_.insert(object).second)
      return holding_tuples_.contains(object);
    ++tuple_depth_;
    const bool holds = meet_children(object, depth_left);
    --tuple_depth_;
    if (holds) holding_tuples_.insert(object);
    return holds;
  }
  bool is_held = sought_.contains(object);
  if (!is_builtin_container(object) && !PyFunction_Check(object) && !PyType_Check(object)) {
    const Origin origin = note(origin_of(reinterpret_cast<PyObject*>(Py_TYPE(object))));
    met_generator_ = met_generator_ || (origin == Origin::generator && depth_left < 0);
    is_held = is_held || origin == Origin::gateway;
    if (origin >= Origin::threading) return is_held;
    if (origin == Origin::library && depth_left < 0) depth_left = kLevelsInLibraryObjects;
  }
  if (depth_left != 0 && seen_.insert(object).second &&
      (depth_left < 0 || ++library_objects_ <= kMostLibraryObjects)) {
    pending_.push_back({py::reinterpret_borrow<py::object>(object), depth_left});
  }
  return is_held;
}

bool Reach::meet_children(PyObject* parent, int depth_left) {
  // Gathered first, since a hook may let other threads change the parent.
  struct Gathered {
    std::vector<py::object> children;
    std::size_t count = 0;
    // A long list of numbers or strings then costs one comparison for each.
    PyTypeObject* last_leaf = nullptr;
  } gathered;
  const auto gather = [](PyObject* child, void* state) {
    auto& [children, count, last_leaf] = *static_cast<Gathered*>(state);
    ++count;
    if (Py_TYPE(child) == last_leaf) return 0;
    if (is_leaf(child)) {
      last_leaf = Py_TYPE(child);
    } else {
      children.push_back(py::reinterpret_borrow<py::object>(child));
    }
    return 0;
  };
  Py_TYPE(parent)->tp_traverse(parent, gather, &gathered);
  work += gathered.count + kWorkOfAnObject * gathered.children.size();
  bool holds = false;
  for (const py::object& child : gathered.children)
    holds = meet(child.ptr(), depth_left > 0 ? depth_left - 1 : depth_left) || holds;
  return holds;
}

void Reach::meet_in_slot(PyObject* holder, PyObject* name, PyObject* value, py::handle names) {
  const auto held = py::reinterpret_borrow<py::object>(value);
  const bool is_entry = (PyObject_IS_GC(value) != 0 || PyCallable_Check(value) != 0) &&
                        !is_builtin_container(value) && !PyTuple_Check(value) &&
                        may_be_library_entry(value);
  if (is_entry) library_slots.append(py::make_tuple(py::handle(holder), py::handle(name)));
  if (!PyModule_Check(value)) {
    if (meet(value, -1) && !is_entry) holders.append(holder);
    return;
  }
  if (is_entry) {
    note(origin_of(value));
    return;
  }
  // Modules may import each other, so each is entered once for each function's names.
  const auto visit = reinterpret_cast<std::uintptr_t>(value) * 31 +
                     reinterpret_cast<std::uintptr_t>(names.ptr()) + 1;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an odd number, which no object has for its address
  if (!seen_.insert(reinterpret_cast<PyObject*>(visit)).second) return;
  PyObject* members = PyModule_GetDict(value);
  for (const py::handle member : names) {
    if (PyObject* found = PyDict_GetItem(members, member.ptr()))
      meet_in_slot(members, member.ptr(), found, names);
  }
}

void Reach::enter_function(PyObject* function, int depth_left) {
  const py::object names = names_of(function);
  const bool is_users = !names.is_none();
  if (PyObject* closure = PyFunction_GET_CLOSURE(function)) {
    for (const py::handle cell : py::handle(closure)) {
      if (!is_users) {
        meet(cell.ptr(), depth_left < 0 ? kLevelsInLibraryObjects : depth_left);
      } else if (PyCell_GET(cell.ptr()) != nullptr) {
        meet_in_slot(cell.ptr(), Py_None, PyCell_GET(cell.ptr()), names);
      }
    }
  }
  if (!is_users) return;
  name_sets_.push_back(names);
  for (PyObject* part : {PyFunction_GET_DEFAULTS(function), PyFunction_GET_KW_DEFAULTS(function),
                         reinterpret_cast<PyFunctionObject*>(function)->func_dict}) {
    if (part != nullptr && meet(part, -1)) holders.append(function);
  }
  PyObject* globals = PyFunction_GET_GLOBALS(function);
  for (const py::handle name : names) {
    if (PyObject* value = PyDict_GetItem(globals, name.ptr()))
      meet_in_slot(globals, name.ptr(), value, names);
  }
}

void Reach::enter(const Pending& pending) {
  PyObject* object = pending.object.ptr();
  if (PyFunction_Check(object)) return enter_function(object, pending.depth_left);
  if (PyModule_Check(object) || PyFrame_Check(object)) return;
  if (PyType_Check(object)) {
    if (note(origin_of(object)) != Origin::user) return;
    const auto* type = reinterpret_cast<PyTypeObject*>(object);
    if (meet_children(type->tp_dict, -1)) holders.append(object);
    meet(type->tp_bases, -1);
    return;
  }
  met_generator_ = false;
  if (meet_children(object, pending.depth_left)) holders.append(object);
  if (met_generator_) generator_holders.append(object);
}

bool Reach::names(py::handle name) const {
  return std::ranges::any_of(name_sets_, [name](const py::object& names) {
    return PySet_Contains(names.ptr(), name.ptr()) == 1;
  });
}

std::vector<bool> Reach::overlaps(std::span<const Array> suspects, bool with_ours) const {
  const auto span_of = [](const Array& x) {
    const auto [lowest, highest] = reach(x.shape(), x.strides());
    const auto first = reinterpret_cast<std::intptr_t>(x.data<void>());
    return Span{first + lowest * itemsize(x.dtype()), first + (highest + 1) * itemsize(x.dtype())};
  };
  std::vector<Span> spans = numpy_spans_;
  for (const Array& x : with_ours ? std::span(arrays_) : std::span<const Array>()) {
    if (x.device().is_cpu() && x.size() > 0) spans.push_back(span_of(x));
  }
  std::ranges::sort(spans, {}, &Span::begin);
  // Each end becomes the farthest that any span so far reaches.
  for (std::size_t i = 1; i < spans.size(); ++i)
    spans[i].end = std::max(spans[i].end, spans[i - 1].end);
  std::vector<bool> found;
  for (const Array& x : suspects) {
    found.push_back(false);
    if (!x.device().is_cpu() || x.size() == 0) continue;
    const Span span = span_of(x);
    const auto after = std::ranges::lower_bound(spans, span.end, {}, &Span::begin);
    found.back() = after != spans.begin() && after[-1].end > span.begin;
  }
  return found;
}

void bind_reach(const py::module_& scope) {
  define(scope, "positions_of_objects(items, with_ndarrays, /)",
         "Those in a list that hold more than a number or a string.", [](Call& call) {
           if (!PyList_Check(call["items"].object.ptr())) call["items"].refuse("a list");
           const bool with_ndarrays = call["with_ndarrays"].flag();
           std::vector<std::size_t> found;
           const std::span<PyObject*> items = items_in(call["items"].object);
           PyTypeObject* last_leaf = nullptr;
           for (std::size_t i = 0; i < items.size(); ++i) {
             if (Py_TYPE(items[i]) == last_leaf) continue;
             if (is_leaf(items[i]) || (!with_ndarrays && is_plain_ndarray(items[i]))) {
               last_leaf = Py_TYPE(items[i]);
             } else {
               found.push_back(i);
             }
           }
           py::list positions;
           for (const std::size_t position : found) positions.append(position);
           return positions;
         });
  py::class_<Reach>(scope, "Reach", py::is_final())
      .def(py::init<const py::iterable&, const py::iterable&>())
      .def("has", &Reach::has)
      .def("names", &Reach::names)
      .def_property_readonly("meets_threads", &Reach::meets_threads)
      .def_property_readonly("meets_frameworks", &Reach::meets_frameworks)
      .def_readonly("library_slots", &Reach::library_slots)
      .def_readonly("generator_holders", &Reach::generator_holders)
      .def_readonly("ndarrays", &Reach::ndarrays)
      .def_readonly("work", &Reach::work)
      .def_readonly("holders", &Reach::holders)
      .def_property_readonly("devices", [](const Reach& reach) {
        py::list devices;
        for (const Array& array : reach.arrays()) devices.append(to_python(array.device()));
        return devices;
      });
}

}  // namespace nk::python
