#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/array/array_object.h"
#include "bindings/calls/argument.h"
#include "bindings/calls/function.h"
#include "ops/live/live.h"
#include "ops/lowering/numpy_order.h"
#include "ops/value.h"

namespace nk::python {

// One call from Python. It turns arguments into arrays, keeps alive the memory that those borrow,
// and returns the result as the caller's kind of array: an nk.Array if any argument was one, and
// inside a compiled function a stand-in where it would be NumPy's. In a live call on a GPU, it also
// moves arrays from the host up, and back if they are written.
class Call {
 public:
  Call(const Signature& signature, PyObject* const* values, std::size_t count, PyObject* keywords);

  std::string_view op() const { return signature_.name(); }
  Argument operator[](std::string_view name) const {
    return {op(), name, bound_[signature_.position(name)]};
  }
  bool has_keyword(const char* name) const { return keywords_ && keywords_.contains(name); }

  // Scalars and lists are sent to the call's device, in `dtype` if there is one.
  Array array(py::handle object, std::optional<DType> dtype = {});
  Array array(std::string_view name) { return array((*this)[name].object); }
  std::optional<Array> optional_array(std::string_view name);
  std::vector<Array> arrays(std::string_view name);
  // As `array`, but an empty list counts as integers.
  Array indices(py::handle object);
  // For a result that views the argument, and so outlives the call.
  Array owned_array(std::string_view name);
  // As `array`, but scalars stay on the host.
  Value value(py::handle object, std::optional<DType> dtype = {});
  Value value(std::string_view name) { return value((*this)[name].object); }
  // As `value`, but a NumPy array is sent to the call's device too.
  Value uploaded_value(std::string_view name);
  std::optional<Value> optional_value(std::string_view name);

  // An array that the operation writes to. Nothing for None.
  Out target(std::string_view name) { return target((*this)[name]); }
  // The same for the array that also is the result.
  Out out(std::string_view name = "out") { return out((*this)[name]); }
  Blend blend() const { return {(*this)["alpha"].number(), (*this)["beta"].number()}; }

  Device device() const { return device_; }
  // Makes the result an nk.Array, and `device` the home of scalars and lists.
  void use_device(Device device);
  // In a live call, has other arrays brought to this one's device, even if that is the host.
  void stay_with(const Array& x) { device_ = x.device(); }

  // Runs `work`, which must not touch Python, without the GIL unless it is sure to be quick.
  template <class Work>
  auto run(Work&& work) {
    const GilRelease release(!device_.is_cpu() || elements_ > kMostElementsWithGil);
    if (has_array_ && !gives_nk_array_) return as_numpy(work);
    return work();
  }
  // For work whose size the arguments do not bound.
  void expect_long_work() { elements_ = kMostElementsWithGil + 1; }

  // Runs `work` and returns its array. Where NumPy would, a 0-d result is a NumPy scalar.
  template <class Work>
  py::object compute(Work&& work) {
    return to_result(run(work), true);
  }
  // The same for the operations whose 0-d results NumPy leaves as arrays.
  template <class Work>
  py::object compute_array(Work&& work) {
    return to_result(run(work), false);
  }
  // Also completes the writes to targets.
  py::object to_result(Array result, bool scalar_if_0d) const;
  py::object to_results(std::initializer_list<Array> results) const;

 private:
  // Below this, giving up the GIL would cost more than the work, and risk a long wait for it.
  static constexpr double kMostElementsWithGil = 1 << 14;

  struct StagedTarget {
    py::handle original;
    py::handle native;
  };

  // A target on the host, and its copy on a live call's GPU.
  struct UploadedTarget {
    Array host;
    Array uploaded;
  };

  template <class Work>
  static auto as_numpy(Work& work) {
    const auto reset = [](bool* follows) { *follows = false; };
    const std::unique_ptr<bool, decltype(reset)> follows(&follows_numpy_order(), reset);
    *follows = true;
    return work();
  }

  Out target(const Argument& argument);
  Out out(const Argument& argument);
  void note_operand(py::handle object);
  // NumPy's scalar for a 0-d array on the CPU, if the call is on a GPU; else null.
  py::handle stray_scalar(py::handle object);
  // An nk.Array's own array, if it needs neither capturing nor moving; else null.
  const Array* ready_array(py::handle object);
  Array moved_if_live(Array array);
  Array from_numpy(Array view);
  Array writable(Array array);
  py::handle keep(py::object object) { return kept_.emplace_back(std::move(object)); }
  void count(const Array& array);
  Array&& counted(Array&& array);

  const Signature& signature_;
  py::handle keywords_;
  py::object collected_;
  Signature::Bound bound_;
  SmallVector<py::object, 4> kept_;
  // Unaligned and byte-swapped targets are written through a copy.
  SmallVector<StagedTarget, 1> staged_;
  std::vector<UploadedTarget> uploaded_;
  py::handle out_;
  Live* live_ = Live::active();
  std::optional<Live::Pause> pause_;
  Device device_;
  bool has_array_ = false;
  bool has_only_host_scalars_ = true;
  bool gives_nk_array_ = false;
  // The product of the arrays' sizes, which bounds the work of any broadcast or product.
  double elements_ = 1;
};

}  // namespace nk::python
