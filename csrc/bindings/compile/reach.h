#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>
#include <vector>

#include "bindings/calls/python.h"

namespace nk::python {

// As numkern/_compile/origins.py numbers them.
enum class Origin : std::uint8_t {
  user,
  library,
  standard,
  threading,
  generator,
  gateway,
  opaque,
  framework
};

// What a function can get at, through its closure, its arguments, their classes and the globals
// that the user's code among them names. It runs no Python code of the user's.
class Reach {
 public:
  // `sought` are further objects whose holders are wanted.
  Reach(const py::iterable& roots, const py::iterable& sought);

  bool has(py::handle object) const { return seen_.contains(object.ptr()); }
  // The nk.Arrays, other than stand-ins.
  const std::vector<Array>& arrays() const { return arrays_; }
  // For each array, whether it may overlap a NumPy array that was reached, or `with_ours` any
  // array.
  std::vector<bool> overlaps(std::span<const Array> suspects, bool with_ours) const;
  // Whether the user's code has this among its names.
  bool names(py::handle name) const;
  bool meets_threads() const { return meets_threads_; }
  bool meets_frameworks() const { return meets_frameworks_; }

  // (globals, name) or (cell, None) for each place that holds a library's module or function.
  py::list library_slots;
  // The containers and instances that directly hold a generator of NumPy's.
  py::list generator_holders;
  // Those that hold a stand-in, a gateway or a sought object, or a tuple that does.
  py::list holders;
  // NumPy's arrays, other than those inside a library's objects.
  py::list ndarrays;
  // What the search took, in units of a few nanoseconds.
  std::size_t work = 0;

 private:
  struct Pending {
    py::object object;
    // How many more levels may be entered inside a library's object; negative outside any.
    int depth_left;
  };
  struct Span {
    std::intptr_t begin;
    std::intptr_t end;
  };

  // Gives a framework as the library that it also is.
  Origin note(Origin origin);
  // Says whether the parent is a holder on its account.
  bool meet(PyObject* object, int depth_left);
  bool meet_children(PyObject* parent, int depth_left);
  void meet_in_slot(PyObject* holder, PyObject* name, PyObject* value, py::handle names);
  void enter(const Pending& pending);
  void enter_function(PyObject* function, int depth_left);

  std::unordered_set<PyObject*> seen_;
  std::unordered_set<PyObject*> sought_;
  std::unordered_set<PyObject*> holding_tuples_;
  std::vector<py::object> name_sets_;
  std::vector<Pending> pending_;
  std::vector<Array> arrays_;
  std::vector<Span> numpy_spans_;
  int tuple_depth_ = 0;
  int library_objects_ = 0;
  bool meets_threads_ = false;
  bool meets_frameworks_ = false;
  bool met_generator_ = false;
};

}  // namespace nk::python
