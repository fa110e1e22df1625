#include "backends/cuda/runtime/context.h"

#include <atomic>
#include <new>
#include <vector>

namespace nk::cuda {

DeviceProperties device_properties(int index) {
  constexpr std::string_view kAction = "query the device";
  DeviceProperties properties{};
  check(driver().get_device(&properties.device, index), kAction);
  const auto attribute = [&](int which) {
    int value = 0;
    check(driver().get_device_attribute(&value, which, properties.device), kAction);
    return value;
  };
  properties.capability = 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor);
  properties.processors = attribute(kProcessorCount);
  check(driver().get_device_memory(&properties.memory_bytes, properties.device), kAction);
  return properties;
}

Context::Scope::Scope(const Context& context) : api_(driver()) {
  ContextHandle current = nullptr;
  check(api_.get_current_context(&current), "enter the device's context");
  if (current == context.handle_) return;
  check(api_.push_context(context.handle_), "enter the device's context");
  has_pushed_ = true;
}

Context::Scope::~Scope() {
  ContextHandle popped = nullptr;
  if (has_pushed_) api_.pop_context(&popped);
}

Context::Context(int index) : properties_(device_properties(index)) {
  constexpr std::string_view kAction = "open the device";
  const Driver& api = driver();
  check(api.retain_primary_context(&handle_, properties_.device), kAction);
  const Scope scope(*this);
  check(api.create_stream(&stream_, kNonBlockingStream), kAction);
  check(api.create_stream(&capture_stream_, kNonBlockingStream), kAction);

  void* pinned = nullptr;
  check(api.allocate_pinned(&pinned, sizeof(Fault), kMappedHostMemory), kAction);
  fault_ = new (pinned) Fault;
  DeviceState state;
  check(api.get_mapped_address(&state.fault, pinned, 0), kAction);
  check(api.allocate(&fault_claimed_, sizeof(std::uint32_t)), kAction);
  check(api.fill_words(fault_claimed_, 0, 1, stream_), kAction);
  state.fault_claimed = fault_claimed_;
  const std::vector states(kDeviceStates, state);
  check(api.allocate(&states_, kDeviceStates * sizeof state), kAction);
  check(api.copy_to_device(states_, states.data(), kDeviceStates * sizeof state, stream_), kAction);
  wait();
}

void Context::wait() const { check(driver().wait_for_stream(stream_), "finish the queued work"); }

void Context::raise_pending_fault() const {
  // A kernel writes the kind last, and no other writes again until the claim is lifted.
  // Apple's C++ library lacks std::atomic_ref.
  Fault::Kind kind{}, none = Fault::Kind::none;
  __atomic_exchange(&fault_->kind, &none, &kind, __ATOMIC_SEQ_CST);
  if (kind == Fault::Kind::none) return;
  const Fault fault{kind, fault_->value, fault_->extent};
  check(driver().fill_words(fault_claimed_, 0, 1, stream_), "clear a fault");
  raise_fault(fault);
}

}  // namespace nk::cuda
