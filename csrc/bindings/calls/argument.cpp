#include "bindings/calls/argument.h"

#include <algorithm>

#include "bindings/calls/numpy.h"
#include "core/support/error.h"
#include "ops/arrays/devices.h"

namespace nk::python {
namespace {

bool is_sequence(py::handle object) {
  if (PyLong_CheckExact(object.ptr())) return false;
  if (is_ndarray(object)) return object.attr("ndim").cast<int>() > 0;
  return PySequence_Check(object.ptr()) != 0 && !py::isinstance<py::str>(object) &&
         as_array(object) == nullptr;
}

std::optional<Scalar> number_in(std::string_view op, py::handle object) {
  const bool is_0d = is_ndarray(object) && !is_sequence(object);
  return is_0d ? to_scalar(op, py::object(object[py::tuple()])) : to_scalar(op, object);
}

}  // namespace

void Argument::refuse(std::string_view expected) const {
  fail<TypeError>(op, ": ", name, " must be ", expected, ", not ", type_name(object));
}

std::int64_t Argument::integer() const {
  if (PyIndex_Check(object.ptr()) == 0 || PyBool_Check(object.ptr())) refuse("an integer");
  const py::object whole = checked(PyNumber_Index(object.ptr()));
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(whole.ptr(), &overflow);
  if (overflow != 0) {
    fail<ValueError>(op, ": ", name, " holds ", std::string(py::str(whole)),
                     ", which does not fit in 64 bits");
  }
  return value;
}

double Argument::real() const { return scalar().real(); }

bool Argument::flag() const {
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  const std::optional<Scalar> value = to_scalar(op, object);
  if (!value || is_float(real_dtype(value->dtype()))) refuse("True or False");
  return value->real() != 0;
}

Scalar Argument::scalar() const {
  const std::optional<Scalar> value = number_in(op, object);
  if (!value || is_complex(value->dtype())) refuse("a real number");
  return *value;
}

Scalar Argument::number() const {
  const std::optional<Scalar> value = number_in(op, object);
  if (!value) refuse("a number");
  return *value;
}

Dims Argument::dims() const {
  Dims values;
  const auto add = [&](py::handle item) {
    if (values.size() > kMaxRank) {
      fail<ValueError>(op, ": ", name, " has more entries than the limit of ", kMaxRank,
                       " dimensions");
    }
    values.push_back(Argument{op, name, item}.integer());
  };
  if (PyTuple_CheckExact(object.ptr())) {
    std::ranges::for_each(items_in(object), add);
  } else if (is_sequence(object)) {
    for (const py::handle item : object) add(item);
  } else {
    values.push_back(integer());
  }
  return values;
}

DType Argument::dtype() const { return to_dtype(op, object); }

Device Argument::device() const {
  if (const std::optional<Device> device = as_device(object)) return *device;
  if (!py::isinstance<py::str>(object)) refuse("a string such as \"cuda:0\", or an nk.Device");
  const std::string spelling = py::str(object);
  // The first look at a GPU loads its driver.
  const GilRelease release(spelling != "cpu");
  return find_device(spelling);
}

Precision Argument::precision() const {
  return choice<Precision>(
      {{"full", Precision::full}, {"split", Precision::split}, {"tf32", Precision::tf32}});
}

std::size_t Argument::choice_index(std::span<const std::string_view> spellings) const {
  if (const auto found = std::ranges::find(spellings, ascii_text(object)); found != spellings.end())
    return found - spellings.begin();
  std::string listed;
  for (const std::string_view spelling : spellings) {
    listed += text(listed.empty() ? "'" : ", '", spelling, "'");
  }
  fail<ValueError>(op, ": ", name, "=", std::string(py::repr(object)), " is not one of ", listed);
}

}  // namespace nk::python
