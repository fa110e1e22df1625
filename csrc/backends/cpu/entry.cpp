#include "backends/cpu/entry.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "core/platform/platform.h"

namespace nk::cpu {
namespace {

constexpr std::size_t kPageBytes = 4 << 10;
constexpr std::size_t kManyPagesBytes = 64 << 10;

void copy_in_parallel(void* destination, const void* source, std::size_t bytes) {
  constexpr std::size_t kTaskBytes = 1 << 20;
  parallel_for(static_cast<std::int64_t>(ceil_div(bytes, kTaskBytes)), [&](std::int64_t task) {
    const std::size_t start = task * kTaskBytes;
    std::memcpy(static_cast<std::byte*>(destination) + start,
                static_cast<const std::byte*>(source) + start, std::min(kTaskBytes, bytes - start));
  });
}

class CpuBackend final : public Backend {
 public:
  void* allocate(std::size_t bytes) override {
    if (bytes >= platform::kHugePageBytes) return platform::map_huge_pages(bytes);
    // Neighbours on the heap start a few bytes apart, modulo a page. A result would then run just
    // ahead of its input, and the processor would take its stores for ones that the loads depend
    // on.
    const std::size_t alignment = bytes >= kManyPagesBytes ? kPageBytes : kCacheLine;
    return platform::allocate_aligned(bytes, alignment);
  }
  void release(void* handle, std::size_t bytes) noexcept override {
    if (bytes < platform::kHugePageBytes) return platform::release_aligned(handle);
    platform::unmap_pages(handle, bytes);
  }
  std::size_t capacity() const override { return capacity_; }

  std::unique_ptr<Kernel> prepare(const Operation& operation) override {
    return std::visit([&](const auto& kind) { return prepare_kernel(kind, operation); },
                      operation.kind);
  }

  void upload(void* handle, const void* source, std::size_t bytes) override {
    copy_in_parallel(handle, source, bytes);
  }
  void download(void* destination, Buffer source, std::size_t bytes) override {
    copy_in_parallel(destination, source.address(), bytes);
  }
  void synchronize() override {}

  void copy(void* destination, void* source, std::size_t bytes) override {
    copy_in_parallel(destination, source, bytes);
  }
  double run_multiply_adds() override {
    std::atomic<double> operations{0};
    parallel_for(num_threads(), [&](std::int64_t) { operations += kernels_.run_multiply_adds(); });
    return operations;
  }

 private:
  const KernelSet& kernels_ = kernel_set();
  const std::size_t capacity_ = platform::memory_bytes();
};

}  // namespace

std::vector<DeviceInfo> enumerate() {
  return {{platform::processor_name(), describe_instruction_sets()}};
}

std::unique_ptr<Backend> open(int) {
  // A bad NUMKERN_NUM_THREADS is reported now, not by the first large call.
  num_threads();
  return std::make_unique<CpuBackend>();
}

}  // namespace nk::cpu
