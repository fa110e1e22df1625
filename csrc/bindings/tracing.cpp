#include "bindings/tracing.h"

#include "bindings/call.h"
#include "bindings/numpy.h"
#include "core/error.h"
#include "ops/graphs/symbols.h"

namespace nk::python {
namespace {

// The base of numkern/_graphs/scalars.py's class.
struct Symbol {
  Scalar scalar;
};

PyTypeObject* symbol_type = nullptr;
thread_local CaptureLog* innermost_log = nullptr;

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

}  // namespace

Array admit_slowly(std::string_view op, const Array& array) {
  graph::Recorder* recorder = graph::Recorder::active();
  if (!array.is_traced()) {
    innermost_log->has_nk_arrays = true;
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
  innermost_log->add(ndarray);
  return graph::Recorder::active()->capture(with_owner(view, ndarray), false, upload);
}

std::optional<Scalar> as_traced_scalar(py::handle object) {
  if (PyObject_TypeCheck(object.ptr(), symbol_type) == 0) return std::nullopt;
  return object.cast<const Symbol&>().scalar;
}

void note_numpy_scalar(const Array& result) {
  if (result.is_traced() && result.ndim() == 0 && is_tracing())
    innermost_log->scalars.insert(result.buffer().handle);
}

bool stands_for_numpy_scalar(const Array& array) {
  return array.ndim() == 0 && is_tracing() && !innermost_log->has_nk_arguments &&
         innermost_log->scalars.contains(array.buffer().handle);
}

CaptureLog::CaptureLog() : outer_(innermost_log) { innermost_log = this; }

CaptureLog::~CaptureLog() { innermost_log = outer_; }

void CaptureLog::add(py::handle ndarray) {
  const py::int_ id(reinterpret_cast<std::uintptr_t>(ndarray.ptr()));
  if (!seen_.contains(id)) seen_[id] = py::make_tuple(ndarray, checksum(ndarray));
}

void CaptureLog::check_unchanged() const {
  for (const auto& [id, entry] : seen_) {
    const py::object ndarray = entry[py::int_(0)];
    if (checksum(ndarray).equal(entry[py::int_(1)])) continue;
    fail<TypeError>(
        "compile: the function changed a NumPy array of shape ",
        std::string(py::str(ndarray.attr("shape"))),
        " after using it beside a traced value, which a graph cannot repeat; use a new array "
        "for each value, or make it with nk.zeros");
  }
}

void bind_tracing(py::module_& module) {
  const py::module_ scope = module.def_submodule("graphs");
  py::class_<Symbol> symbol(scope, "Symbol");
  symbol_type = reinterpret_cast<PyTypeObject*>(symbol.ptr());
  symbol.def(py::init([](py::handle value, std::size_t position) {
    if (!is_tracing()) fail<ValueError>("a symbol needs a trace");
    return Symbol{trace_scalar(Argument{"compile", "a scalar", value}.scalar(), position)};
  }));
  symbol.def(py::init([](py::handle value, py::handle name, py::handle a, py::handle b) {
    using enum graph::Symbol::Kind;
    const auto operand = [](py::handle object) {
      return Argument{"compile", "an operand", object};
    };
    const auto kind = operand(name).choice<graph::Symbol::Kind>(
        {{"add", add}, {"sub", subtract}, {"mul", multiply}, {"truediv", divide}, {"pow", pow}});
    return Symbol{
        trace_arithmetic(kind, operand(a).scalar(), operand(b).scalar(), operand(value).scalar())};
  }));
  symbol.def("_pin", [](const Symbol& self) { self.scalar.real(); });
  define(scope, "is_tracing()", "", [](Call&) { return py::bool_(is_tracing()); });
}

}  // namespace nk::python
