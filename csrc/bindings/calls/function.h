#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/calls/python.h"
#include "core/support/small_vector.h"

namespace nk::python {

class Call;

// A Python signature, parsed from its text: "sum(x, /, axis=None, *, keepdims=False)".
// A default is None, a bool, a number or a 'string'. "*name" collects further positional arguments.
class Signature {
 public:
  using Bound = SmallVector<py::handle, 12>;

  explicit Signature(std::string_view spelling);

  const std::string& name() const { return name_; }
  // The position of a parameter, which must exist.
  std::size_t position(std::string_view parameter) const {
    return position(parameter, first_letters(parameter));
  }
  // Whether a vectorcall has as many positional arguments as it takes, and only keywords it knows.
  bool fits(std::size_t positional, PyObject* keywords) const;
  // One handle for each parameter, from a vectorcall. `collected` keeps the tuple of "*name" alive.
  Bound bind(PyObject* const* values, std::size_t positional, PyObject* keywords,
             py::object& collected) const;

 private:
  struct Parameter {
    std::string name;
    std::uint64_t letters = 0;
    // The name as an interned Python string.
    py::handle keyword;
    // Null if the argument is required.
    py::handle fallback;
  };

  // As one number, which is quicker to compare than text.
  static constexpr std::uint64_t first_letters(std::string_view name) {
    std::uint64_t letters = 0;
    for (const char letter : name.substr(0, sizeof letters))
      letters = letters << 8 | static_cast<unsigned char>(letter);
    return letters;
  }
  std::size_t position(std::string_view parameter, std::uint64_t letters) const;
  // The position of a parameter, or their count if there is none of that name.
  std::size_t find(PyObject* keyword) const;

  std::string name_;
  std::vector<Parameter> parameters_;
  std::size_t positional_only_ = 0;
  std::size_t positional_ = 0;
  bool collects_ = false;
};

// The arguments of a vectorcall, as Python's *args and **kwargs.
std::pair<py::tuple, py::dict> packed(PyObject* const* values, Py_ssize_t count,
                                      PyObject* keywords);

using Body = std::function<py::object(Call&)>;

// Adds a function to a module, or a method to a class. One line of text gives the argument parsing,
// the errors and what help() shows, and a call costs a third of one through pybind11's overloads.
void define(py::handle scope, std::string_view signature, std::string_view doc, Body body);

// Whether it is a primitive that takes so many positional arguments.
bool takes_positional(py::handle primitive, std::size_t count);

// Adds what Python needs to build public functions on primitives, and to intercept those.
void bind_functions(const py::module_& scope);

}  // namespace nk::python
