#include "backends/wgpu/runtime/runtime.h"

#include <algorithm>

#include "backends/wgpu/plan/plan.h"
#include "backends/wgpu/runtime/on_host.h"
#include "core/platform/platform.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

// WebGPU does not tell how much memory a card has.
constexpr std::size_t kAssumedCardBytes = std::size_t{8} << 30;
// How much released memory may wait for queued work before an allocation waits too.
constexpr std::size_t kMostLingeringBytes = 256 << 20;

}  // namespace

Runtime::Runtime(const Adapter& adapter, Features allowed) : context(adapter, allowed) {}

void* Runtime::allocate(std::size_t bytes) {
  if (bytes > largest_block()) {
    fail<UnsupportedError>("an array of ", byte_count_text(bytes), " is past the limit of ",
                           byte_count_text(largest_block()), " that ", context.adapter().info.name,
                           " can bind on wgpu; split the array, or use another device");
  }
  const auto lock = stream.lock();
  if (stream.lingering_bytes() > kMostLingeringBytes) stream.finish();
  Owned<WGPUBuffer> buffer = context.try_create_buffer(bytes, kBlockUsage);
  if (!buffer && stream.lingering_bytes() > 0) {
    stream.finish();
    buffer = context.try_create_buffer(bytes, kBlockUsage);
  }
  return buffer ? new TrackedBuffer{std::move(buffer), bytes} : nullptr;
}

void Runtime::release(void* handle, std::size_t) noexcept {
  stream.release(std::unique_ptr<TrackedBuffer>(static_cast<TrackedBuffer*>(handle)));
}

std::size_t Runtime::capacity() const {
  if (context.adapter().type == WGPUAdapterType_DiscreteGPU) return kAssumedCardBytes;
  // Other adapters share the host's memory.
  return platform::memory_bytes() / 2;
}

std::unique_ptr<Kernel> Runtime::prepare(const Operation& operation) {
  refuse_if_inherited();
  const auto* how = std::get_if<Factorization>(&operation.kind);
  if (how != nullptr && !how->is_small(operation.inputs[0]))
    return prepare_on_host(*this, host(), operation);
  Plan plan(*this, operation);
  plan.add_normalized(operation.kind, gpu::views_of(operation));
  pace.prepare_for(plan.work());
  return plan.finish();
}

std::size_t Runtime::most_operands() const {
  // The fault record takes a binding, and so do the positions beside a search's partial results.
  constexpr std::size_t kReserved = 2;
  return std::min(Backend::most_operands(),
                  context.limits().maxStorageBuffersPerShaderStage - kReserved);
}

void Runtime::upload(void* handle, const void* source, std::size_t bytes) {
  const auto lock = stream.lock();
  transfers_.upload(*static_cast<TrackedBuffer*>(handle), static_cast<const std::byte*>(source),
                    bytes);
}

void Runtime::download(void* destination, Buffer source, std::size_t bytes) {
  const auto lock = stream.lock();
  transfers_.download(static_cast<std::byte*>(destination),
                      *static_cast<TrackedBuffer*>(source.handle), source.offset, bytes);
}

void Runtime::synchronize() {
  const auto lock = stream.lock();
  transfers_.synchronize();
}

void Runtime::finish() {
  const auto lock = stream.lock();
  stream.finish();
}

void Runtime::peek(void* destination, void* handle, std::size_t bytes) {
  const auto lock = stream.lock();
  transfers_.download(static_cast<std::byte*>(destination), *static_cast<TrackedBuffer*>(handle), 0,
                      bytes, false);
}

void Runtime::submit_together(const std::function<void()>& launches) {
  launches();
  const auto lock = stream.lock();
  stream.submit_if_worthwhile();
}

}  // namespace nk::wgpu
