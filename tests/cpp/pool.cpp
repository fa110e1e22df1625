// A loop that needs more than the cache's share of a device, on a device that only counts.
#include "core/runtime/pool.h"

#include <cstdio>
#include <vector>

namespace {

constexpr std::size_t kBlockBytes = std::size_t{768} << 20;

class PretendCard final : public nk::Allocator {
 public:
  void* allocate(std::size_t) override { return &byte_; }
  void release(void*, std::size_t) noexcept override {}
  std::size_t capacity() const override { return std::size_t{8} << 30; }

 private:
  std::byte byte_{};
};

// How many blocks come from the system in ten turns, once the loop has settled.
std::size_t late_allocations(nk::DeviceKind kind) {
  PretendCard card;
  nk::Pool pool({kind}, card);
  const auto allocations_after = [&](int turns) {
    for (int turn = 0; turn < turns; ++turn) {
      const std::vector blocks{pool.allocate(kBlockBytes), pool.allocate(kBlockBytes),
                               pool.allocate(kBlockBytes)};
    }
    return pool.stats().system_allocations;
  };
  const auto early = allocations_after(2);
  return allocations_after(10) - early;
}

}  // namespace

int main() {
  const std::size_t on_gpu = late_allocations(nk::DeviceKind::wgpu);
  const std::size_t on_cpu = late_allocations(nk::DeviceKind::cpu);
  std::printf("%zu allocations on a GPU, and %zu on the CPU\n", on_gpu, on_cpu);
  return on_gpu == 0 && on_cpu == 10 ? 0 : 1;
}
