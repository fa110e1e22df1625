#pragma once

#include <vector>

#include "bindings/array/array_object.h"
#include "ops/graphs/executable.h"

// Running a graph on Python's objects.

namespace nk::python {

// The array arguments of a call, which borrow the caller's memory.
struct CallArrays {
  CallArrays() = default;
  explicit CallArrays(py::handle objects);
  void add(py::handle object);

  // All that a trace depends on in them.
  using Layout = SmallVector<std::int64_t, 32>;
  Layout layout() const;

  // Unaligned and byte-swapped arrays go in as copies.
  struct Mended {
    std::size_t position;
    py::object original;
    py::object native;
  };

  std::vector<Array> arrays;
  SmallVector<Role, 16> roles;
  std::vector<Mended> mended;
};

struct PythonGraph : Executable {
  // `is_scalar` says of each result whether it is one; without it, all 0-d results are.
  PythonGraph(graph::Graph graph, Device device, bool keeps_results,
              std::vector<bool> is_scalar = {}, std::shared_ptr<Constants> constants = nullptr);

  // A list of the results, or None if the graph does not hold for these scalars. They are nk.Arrays
  // if one of the first `argument_count` arrays is.
  py::object call(const CallArrays& given, std::size_t argument_count,
                  std::span<const py::handle> scalars) const;

  // Whether results are nk.Arrays on the device even if every argument is NumPy's.
  bool keeps_results;
  std::vector<bool> is_scalar;
  // Whether a run is sure to be over before giving up the GIL would pay.
  bool keeps_gil;
};

}  // namespace nk::python
