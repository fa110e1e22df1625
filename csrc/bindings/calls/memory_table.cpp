// What a gradient tape needs to know of memory: which arrays share it, and where in it they lie.

#include <pybind11/numpy.h>

#include <unordered_map>

#include "bindings/calls/call.h"
#include "bindings/calls/interception.h"
#include "bindings/calls/numpy.h"
#include "core/overlap.h"

namespace nk::python {
namespace {

// A Python object for each allocation, found from any view of it. It keeps none of ours alive.
class MemoryTable {
 public:
  py::object get(py::handle object) const {
    const Array* x = as_array(object);
    if (x == nullptr || x->size() == 0) return py::none();
    const auto found = entries_.find(key_of(*x, numpy_base_of(*x)));
    // The pool may since have given the address to another array.
    if (found == entries_.end() || (!found->second.base && found->second.owner.expired()))
      return py::none();
    return found->second.value;
  }

  void set(py::handle object, py::object value) {
    const Array& x = array_in(object);
    const py::handle base = numpy_base_of(x);
    entries_[key_of(x, base)] = {x.owner(), py::reinterpret_borrow<py::object>(base),
                                 std::move(value)};
  }

  static const Array& array_in(py::handle object) {
    const Array* x = as_array(object);
    if (x == nullptr) Argument{"grad", "an operand", object}.refuse("an nk.Array");
    return *x;
  }

 private:
  struct Entry {
    std::weak_ptr<void> owner;
    py::object base;
    py::object value;
  };

  // Each of NumPy's views is borrowed on its own, so what they have in common is their base.
  static py::handle numpy_base_of(const Array& x) {
    py::handle base;
    for (py::handle link = python_owner(x.owner()); link && is_ndarray(link);
         link = py::detail::array_proxy(link.ptr())->base) {
      base = link;
    }
    return base;
  }

  static void* key_of(const Array& x, py::handle base) {
    return base ? py::detail::array_proxy(base.ptr())->data : x.buffer().handle;
  }

  std::unordered_map<void*, Entry> entries_;
};

py::object alias_of(Call& call) {
  const py::handle object = call["x"].object;
  if (const Array* x = as_array(object))
    return to_python(*x, {.is_scalar = role_of(object).is_scalar});
  const std::optional<Array> view = is_ndarray(object) ? try_borrow(object) : std::nullopt;
  return view ? to_python(with_owner(*view, object)) : py::none();
}

}  // namespace

void bind_memory_table(const py::module_& scope) {
  py::class_<MemoryTable>(scope, "MemoryTable", py::is_final())
      .def(py::init())
      .def("get", &MemoryTable::get)
      .def("set", &MemoryTable::set);
  define(
      scope, "place_of(x, /)",
      "In bytes: where the first element is, and where the memory that x reaches starts and ends.",
      [](Call& call) {
        const Array& x = MemoryTable::array_in(call["x"].object);
        const auto [start, bytes] = range_of(x);
        return py::make_tuple(address_of(x.device(), x.buffer()).position, start.position,
                              start.position + bytes);
      });
  define(
      scope, "alias(x, /)",
      "A new nk.Array, never a stand-in, for the same memory. None if no kernel could read that.",
      alias_of);
  define(scope, "rebind(alias, x, /)", "Makes alias an array for the memory of x.", [](Call& call) {
    const Array& x = MemoryTable::array_in(call["x"].object);
    MemoryTable::array_in(call["alias"].object);
    as_array_object(call["alias"].object)->array = x;
    return py::none();
  });
}

}  // namespace nk::python
