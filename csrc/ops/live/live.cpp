#include "ops/live/live.h"

#include <algorithm>
#include <atomic>

#include "core/overlap.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/devices.h"

namespace nk {
namespace {

// On the CPU, queuing an operation on no more elements than this takes longer than running it.
constexpr std::int64_t kMostElementsRunAtOnce = 64;
// As numkern/_compile/dispatcher.py, which judges the whole call in the same way.
constexpr std::int64_t kOperationsThatTell = 1024;
constexpr std::int64_t kElementsToRepayAnOperation = 2048;

thread_local Live* active_call = nullptr;
// Of all threads together. It spares an eager call the look-up of a thread-local variable.
std::atomic<int> active_call_count = 0;

// The bytes that operand `i` may touch.
Array bytes_of(const graph::Submission& submission, const graph::Description& description,
               std::size_t i, Device device) {
  const auto [begin, end] = description.spans[i];
  const Buffer first = submission.buffer(i);
  return {device, DType::uint8, {end - begin}, {1}, {first.handle, first.offset + begin}};
}

std::int64_t elements_of(const Operation& operation) {
  std::int64_t elements = element_count(operation.outputs[0].shape);
  for (const Operand& input : operation.inputs)
    elements = std::max(elements, element_count(input.shape));
  return elements;
}

}  // namespace

Live::Live(std::shared_ptr<graph::Plans> plans)
    : device_(plans->context().device()), plans_(plans), queue_(std::move(plans)) {}

Live* Live::active() {
  return active_call_count.load(std::memory_order_relaxed) == 0 ? nullptr : active_call;
}

Live* Live::activate(Live* live) {
  Live* before = std::exchange(active_call, live);
  if (const int change = int{live != nullptr} - int{before != nullptr}) active_call_count += change;
  return before;
}

Device Live::place(Device device) {
  return active_call != nullptr && device.is_cpu() ? active_call->device_ : device;
}

template <class Work>
auto Live::noting_failure(Work&& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    last_failure_ = error.what();
    throw;
  }
}

void Live::note_allocation(const std::shared_ptr<void>& block, std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  queue_.note_allocation(block, bytes);
}

bool Live::leaves_to_numpy(std::int64_t elements) const {
  return may_be_plain && elements < kElementsToRepayAnOperation &&
         counts.operations >= kOperationsThatTell &&
         counts.elements < counts.operations * kElementsToRepayAnOperation;
}

bool Live::skips_queue(std::int64_t elements) {
  if (!device_.is_cpu()) return false;
  const std::scoped_lock lock(mutex_);
  if (!leaves_to_numpy(elements) && (elements > kMostElementsRunAtOnce || !queue_.is_empty()))
    return false;
  // Even with nothing queued, new blocks must stop counting as new: they are about to hold values.
  flush();
  ++counts.operations;
  ++counts.kernels;
  counts.elements += elements;
  return true;
}

void Live::submit(const graph::Submission& submission) {
  const std::scoped_lock lock(mutex_);
  if (skips_queue(elements_of(submission.operation))) {
    plans_->context().launch(submission.operation, submission.outputs, submission.inputs,
                             submission.scalars);
    return;
  }
  std::shared_ptr<const graph::Description> shared = plans_->describe(submission.operation);
  const graph::Description& description = *shared;
  ++counts.operations;
  counts.elements += description.elements;

  // The CPU raises a fault where the plain function would.
  bool runs_now = description.may_fault && device_.is_cpu();
  SmallVector<Array, 1> shared_outputs;
  forget_expired();
  for (std::size_t i = 0; i < submission.owners.size(); ++i) {
    runs_now = runs_now || submission.owners[i] == nullptr;
    const bool is_output = i < submission.outputs.size();
    if (shared_.empty() && (device_.is_cpu() || !is_output)) continue;
    const Array bytes = bytes_of(submission, description, i, device_);
    if (is_output) uploads_.note_write(bytes);
    if (!catch_up(bytes)) continue;
    runs_now = true;
    if (is_output) shared_outputs.push_back(bytes);
  }
  if (queue_.is_full_before(description)) flush();
  queue_.push(std::move(shared), submission);
  if (runs_now) flush();
  for (const Array& written : shared_outputs) refresh_mirrors(written);
}

void Live::flush() {
  const std::scoped_lock lock(mutex_);
  // CPU kernels are planned for a number of threads.
  counts.kernels += noting_failure([&] {
    return static_cast<std::int64_t>(queue_.flush(device_.is_cpu() ? num_threads() : 0));
  });
}

void Live::settle(const Array& x) {
  Live* live = active();
  if (live == nullptr || x.device() != live->device_) return;
  const std::scoped_lock lock(live->mutex_);
  live->forget_expired();
  live->catch_up(x);
  live->flush();
}

void Live::settle_element(const std::byte* element, std::int64_t bytes) {
  ++counts.operations;
  if (queue_.writes_to(element, element + bytes)) flush();
}

Array Live::transfer(const Array& x, Device device) {
  settle(x);
  const Pause eagerly;
  return noting_failure([&] { return to_device(x, device); });
}

std::vector<Array> Live::admit_arguments(std::span<const Array> arrays) {
  if (device_.is_cpu()) return {arrays.begin(), arrays.end()};
  const Pause eagerly;
  return uploads_.upload(arrays, device_);
}

void Live::share(const Array& x, const std::shared_ptr<void>& token, std::optional<Array> mirror) {
  if (x.device() != device_) return;
  const std::scoped_lock lock(mutex_);
  flush();
  forget_expired();
  const auto is_known = [&](const SharedArray& known) {
    return is_same_view(known.array, x) && known.token.lock() == token;
  };
  if (std::ranges::any_of(shared_, is_known)) return;
  const Pause eagerly;
  if (!mirror) {
    // Such code may write to it unseen. Without its owner, since that may be the token.
    if (x.writable()) uploads_.note_write(x);
    shared_.push_back({Array(device_, x.dtype(), x.shape(), x.strides(), x.buffer()), token});
  } else {
    shared_.push_back(
        {x, token, mirror, x.writable() ? std::optional(copy(*mirror)) : std::nullopt});
  }
}

Array Live::lend_to_host(const Array& x) {
  settle(x);
  // Libraries ask whether two arrays share memory before they write to one.
  for (const SharedArray& shared : shared_) {
    if (std::optional<Array> view = shared.mirror_of(x)) return *view;
  }
  const Array host = to_device(x, kCpu);
  // The token is a second owner of the memory, which only the result and its views hold.
  const std::shared_ptr<void> token = std::make_shared<std::shared_ptr<void>>(host.owner());
  share(x, token, x.device().is_cpu() ? std::nullopt : std::optional(host));
  return {kCpu, host.dtype(), host.shape(), host.strides(), host.buffer(), token, x.writable()};
}

bool Live::catch_up(const Array& x) {
  bool is_shared = false;
  SmallVector<Array, 1> changed;
  for (SharedArray& shared : shared_) {
    if (!may_overlap(shared.array, x)) continue;
    is_shared = true;
    // No queued operation touches shared memory, so the upload need not wait for any.
    const Pause eagerly;
    if (shared.upload_changes()) changed.push_back(shared.array);
  }
  for (const Array& written : changed) {
    uploads_.note_write(written);
    // Mirrors that only this one overlaps may have changes of their own.
    catch_up(written);
    refresh_mirrors(written);
  }
  return is_shared;
}

void Live::refresh_mirrors(const Array& written) {
  const Pause eagerly;
  for (SharedArray& shared : shared_) {
    if (may_overlap(shared.array, written)) noting_failure([&] { shared.refresh_mirror(); });
  }
}

void Live::forget_expired() {
  for (std::size_t i = shared_.size(); i-- > 0;) {
    if (!shared_[i].token.expired()) continue;
    if (shared_[i].agreed) catch_up(shared_[i].array);
    shared_.erase(shared_.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

void Live::finish() {
  const std::scoped_lock lock(mutex_);
  const Pause eagerly;
  const auto deliver = [&] {
    for (const SharedArray& shared : shared_) catch_up(shared.array);
    shared_.clear();
    uploads_.write_back();
  };
  try {
    flush();
    // A fault is raised, and cleared, by the first wait for the device.
    if (!device_.is_cpu() && uploads_.any_is_written()) synchronize(device_);
  } catch (const std::exception&) {
    deliver();
    throw;
  }
  deliver();
}

Array Live::to_host(const Array& x) const {
  if (x.device().is_cpu()) return x;
  const std::optional<Array> view = uploads_.on_host(x);
  return view ? *view : to_device(x, kCpu);
}

}  // namespace nk
