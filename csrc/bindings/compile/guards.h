#pragma once

#include <cstdint>
#include <vector>

#include "bindings/calls/python.h"

namespace nk::python {

// What a trace read of Python's state, as a flat list of slots and what each must hold.
// numkern/_compile/guards.py writes the list, and explains the steps and checks.
class Guards {
 public:
  enum class Step : std::uint8_t {
    constant,
    item,
    index,
    attribute,
    descriptor,
    cell,
    defaults,
    keyword_defaults,
    members,
    call,
    itself,
  };
  enum class Check : std::uint8_t {
    none,
    absent,
    identical,
    equal,
    same_as,
    type,
    length,
    keys,
    items,
    function,
    array,
    scalar,
  };

  // It borrows the objects in `program`, so that cycles through them stay visible to the collector.
  // `distinct` are slots that must hold different objects.
  Guards(const py::list& program, const py::list& distinct, std::size_t array_count);

  // The slots' contents in one call. The first three are the function, its args and its kwargs.
  struct Found {
    SmallVector<py::object, 32> slots;
    SmallVector<py::handle, 8> arrays;
    SmallVector<py::handle, 4> scalars;
  };
  // Whether all hold. Layouts are for the caller to compare.
  bool hold(Found& found) const;

  // Hashes of whatever the slots hold now: of the values, with or without the run-time floats, and
  // of no more than their types and rough sizes.
  struct Fingerprint {
    std::uint64_t values = 0;
    std::uint64_t floats = 0;
    std::uint64_t sizes = 0;
  };
  Fingerprint fingerprint(Found& found) const;
  // The first slot that fails its check, or -1.
  std::ptrdiff_t first_failure(Found& found) const;

 private:
  struct Guard {
    Step step;
    Check check;
    std::uint32_t source;
    // The key and the expected value where those are numbers.
    Py_ssize_t position;
    Py_ssize_t number;
    PyObject* key;
    PyObject* type;
    PyObject* expected;
  };

  static py::object load(const Guard& guard, PyObject* source);
  static bool passes(const Guard& guard, PyObject* value, Found& found);

  std::vector<Guard> guards_;
  std::vector<std::uint32_t> distinct_;
  std::size_t array_count_;
};

// A hash of the arguments' types, shapes and dtypes, by which their traces are looked up.
std::uint64_t signature_of(py::handle args, py::handle kwargs);

}  // namespace nk::python
