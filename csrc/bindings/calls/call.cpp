#include "bindings/calls/call.h"

#include <pybind11/numpy.h>

#include <algorithm>

#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"

namespace nk::python {

namespace {

// A live call copies a NumPy array up to this size when it is used, since NumPy may change it
// behind the queue. An operation on a larger one runs at once.
constexpr std::int64_t kMostBytesCopiedAtUse = 1 << 16;

// Whether it is a list such as [k, x.argmax()], of which NumPy could make an array only by waiting
// for an item's value.
bool lists_distant_array(py::handle object) {
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) return false;
  return std::ranges::any_of(items_in(object), [](py::handle item) {
    const Array* array = as_array(item);
    return array != nullptr && (array->is_traced() || !array->device().is_cpu());
  });
}

// A 0-d array on the CPU goes with any device, as a scalar does.
bool is_host_scalar(py::handle object) {
  if (const Array* array = as_array(object))
    return array->ndim() == 0 && array->device().is_cpu() && !array->is_traced();
  return is_plain_ndarray(object) && py::reinterpret_borrow<py::array>(object).ndim() == 0;
}

}  // namespace

Call::Call(const Signature& signature, PyObject* const* values, std::size_t count,
           PyObject* keywords)
    : signature_(signature),
      keywords_(keywords),
      bound_(signature.bind(values, count, keywords, collected_)) {
  if (live_ != nullptr) device_ = live_->device();
  for (const py::handle object : bound_) note_operand(object);
}

void Call::note_operand(py::handle object) {
  const ArrayObject* operand = as_array_object(object);
  if (operand == nullptr) return;
  const Device device = operand->array.device();
  const bool outranks = live_ != nullptr ? device == live_->device() : has_only_host_scalars_;
  if (!has_array_ || outranks) device_ = device;
  has_array_ = true;
  has_only_host_scalars_ = has_only_host_scalars_ && is_host_scalar(object);
  gives_nk_array_ = gives_nk_array_ || !operand->role.is_stand_in;
}

void Call::use_device(Device device) {
  device_ = device;
  gives_nk_array_ = true;
}

const Array* Call::ready_array(py::handle object) {
  ArrayObject* ours = as_array_object(object);
  if (ours == nullptr || ours->array.device() != device_ || ours->array.is_traced() || is_tracing())
    return nullptr;
  note_use(object);
  if (ours->call != live_) meet_stranger(*ours);
  count(ours->array);
  return &ours->array;
}

Array Call::moved_if_live(Array array) {
  if (live_ == nullptr || live_->device().is_cpu() || array.device() == device_ ||
      (array.device().is_cpu() ? device_ : array.device()) != live_->device()) {
    return array;
  }
  const GilRelease release;
  return to_device(array, device_);
}

Array Call::from_numpy(Array view) {
  if (live_ == nullptr) return view;
  if (!live_->device().is_cpu() || view.nbytes() > kMostBytesCopiedAtUse)
    return moved_if_live(std::move(view));
  const Live::Pause eagerly;
  return copy(view);
}

Array Call::writable(Array array) {
  if (live_ == nullptr || !array.writable()) return counted(std::move(array));
  Array moved = moved_if_live(array);
  if (moved.device() != array.device()) uploaded_.push_back({std::move(array), moved});
  return counted(std::move(moved));
}

void Call::count(const Array& array) {
  const std::int64_t size = array.size();
  elements_ *= static_cast<double>(std::max<std::int64_t>(size, 1));
  // An empty operand can still have a large result, as in (n, 0) @ (0, n).
  if (size == 0 || !array.device().is_cpu()) expect_long_work();
}

Array&& Call::counted(Array&& array) {
  count(array);
  return std::move(array);
}

py::handle Call::stray_scalar(py::handle object) {
  if (device_.is_cpu() || live_ != nullptr || is_tracing() || !is_host_scalar(object)) return {};
  return keep(numpy().attr("asarray")(object)[py::tuple()]);
}

Array Call::array(py::handle object, std::optional<DType> dtype) {
  if (const Array* ready = ready_array(object)) return *ready;
  if (const py::handle scalar = stray_scalar(object)) return array(scalar);
  if (ArrayObject* array = as_array_object(object))
    return counted(moved_if_live(admit(op(), *array)));
  // The common case needs no conversion, and the caller keeps the array alive.
  if (is_plain_ndarray(object) && !is_tracing()) {
    if (std::optional<Array> view = borrow(op(), object))
      return counted(from_numpy(*std::move(view)));
  }
  const bool is_homeless = !is_ndarray(object) && (is_list(object) || to_scalar(op(), object));
  const py::handle ndarray = keep(to_ndarray(op(), object, is_homeless ? dtype : std::nullopt));
  std::optional<Array> view = borrow(op(), ndarray);
  if (!view) view = borrow(op(), keep(native_copy(ndarray)));
  if (is_tracing()) {
    const Array captured = admit_numpy(view.value(), kept_.back(), is_homeless);
    return is_homeless ? as_dtype(captured, dtype.value_or(view->dtype())) : captured;
  }
  if (!is_homeless || (device_.is_cpu() && !dtype))
    return counted(from_numpy(std::move(view).value()));
  if (device_.is_cpu()) view = from_numpy(std::move(view).value());
  const GilRelease release(!device_.is_cpu());
  return counted(to_device(as_dtype(view.value(), dtype.value_or(view->dtype())), device_));
}

std::optional<Array> Call::optional_array(std::string_view name) {
  return (*this)[name].is_none() ? std::nullopt : std::optional(array(name));
}

std::vector<Array> Call::arrays(std::string_view name) {
  const Argument argument = (*this)[name];
  if (PySequence_Check(argument.object.ptr()) == 0) argument.refuse("a sequence of arrays");
  const py::handle items = keep(checked(PySequence_Tuple(argument.object.ptr())));
  for (const py::handle item : items) note_operand(item);
  std::vector<Array> converted;
  converted.reserve(py::len(items));
  for (const py::handle item : items) converted.push_back(array(item));
  return converted;
}

Array Call::indices(py::handle object) {
  if (lists_distant_array(object)) {
    std::vector<Array> items;
    for (const py::handle item : keep(checked(PySequence_Tuple(object.ptr()))))
      items.push_back(array(item));
    return run([&] { return stack(items); });
  }
  const bool is_empty_list = is_list(object) && py::len(object) == 0;
  return array(object, is_empty_list ? std::optional(DType::int64) : std::nullopt);
}

Array Call::owned_array(std::string_view name) {
  const py::handle object = (*this)[name].object;
  if (live_ != nullptr && !has_array_) {
    // A view of a real NumPy array is one too, and knows nothing of the queue.
    pause_.emplace();
    live_ = nullptr;
    device_ = kCpu;
  }
  const std::size_t kept_before = kept_.size();
  Array view = array(object);
  if (view.owner() != nullptr) return view;
  if (kept_.size() == kept_before) return with_owner(view, object);
  view = with_owner(view, kept_.back());
  // Writes to a view of a mended copy would never reach the caller's array.
  return kept_.size() > kept_before + 1 ? view.read_only() : view;
}

Value Call::value(py::handle object, std::optional<DType> dtype) {
  if (const Array* ready = ready_array(object)) return *ready;
  if (const py::handle scalar = stray_scalar(object)) return value(scalar);
  if (!is_ndarray(object) && as_array(object) == nullptr) {
    if (const std::optional<Scalar> scalar = to_scalar(op(), object)) return *scalar;
  }
  return array(object, dtype);
}

Value Call::uploaded_value(std::string_view name) {
  const py::handle object = (*this)[name].object;
  Value given = value(object);
  const Array* array = given.array();
  if (array == nullptr || array->device() == device_ || !is_plain_ndarray(object) || is_tracing())
    return given;
  const GilRelease release;
  return to_device(*array, device_);
}

std::optional<Value> Call::optional_value(std::string_view name) {
  return (*this)[name].is_none() ? std::nullopt : std::optional(value(name));
}

Out Call::target(const Argument& argument) {
  if (argument.is_none()) return std::nullopt;
  if (const Array* ready = ready_array(argument.object)) return *ready;
  if (ArrayObject* array = as_array_object(argument.object)) return writable(admit(op(), *array));
  if (!is_ndarray(argument.object)) argument.refuse("a NumPy array or an nk.Array");
  if (is_tracing()) return array(argument.object);
  const py::handle ndarray = keep(to_ndarray(op(), argument.object));
  if (std::optional<Array> view = borrow(op(), ndarray)) return writable(*std::move(view));

  const py::handle native = keep(native_copy(ndarray));
  staged_.push_back({ndarray, native});
  const Array view = writable(borrow(op(), native).value());
  return ndarray.attr("flags").attr("writeable").cast<bool>() ? view : view.read_only();
}

Out Call::out(const Argument& argument) {
  Out array = target(argument);
  if (array) out_ = argument.object;
  return array;
}

py::object Call::to_result(Array result, bool scalar_if_0d) const {
  for (const auto& [host, uploaded] : uploaded_) {
    const GilRelease release;
    assign(host, to_device(uploaded, kCpu));
  }
  for (const StagedTarget& target : staged_) numpy().attr("copyto")(target.original, target.native);
  if (out_) return py::reinterpret_borrow<py::object>(out_);
  const bool is_scalar = scalar_if_0d && result.ndim() == 0;
  if (gives_nk_array_) return to_python(std::move(result), {.is_scalar = is_scalar});
  // A scalar that has its value already is NumPy's own, which is quicker in all that follows.
  // Only new memory can be handed over, since the queue would not know what NumPy does to a view.
  const bool is_late =
      live_ != nullptr &&
      !(live_->is_idle() && !static_cast<LiveCall*>(live_)->keeps_stand_ins &&
        (is_scalar || (result.owner().use_count() == 1 && live_->leaves_to_numpy(result.size()))));
  if (live_ != nullptr && !is_late) live_->flush();
  if (is_late || result.is_traced() || !result.device().is_cpu())
    return to_python(std::move(result), {true, is_scalar});
  return is_scalar ? to_numpy_scalar(result.data<void>(), result.dtype()) : to_numpy(result);
}

py::object Call::to_results(std::initializer_list<Array> results) const {
  py::list converted;
  for (const Array& result : results) converted.append(to_result(result, false));
  return py::tuple(converted);
}

}  // namespace nk::python
