#pragma once

#include <memory>

#include "backends/wgpu/runtime/context.h"
#include "backends/wgpu/runtime/pipelines.h"
#include "backends/wgpu/runtime/stream.h"
#include "backends/wgpu/runtime/transfers.h"
#include "core/runtime/context.h"
#include "core/support/sized_cache.h"

namespace nk::wgpu {

// The back end for one adapter.
class Runtime final : public Backend {
 public:
  explicit Runtime(const Adapter& adapter, Features allowed = {});

  void* allocate(std::size_t bytes) override;
  void release(void* handle, std::size_t bytes) noexcept override;
  std::size_t capacity() const override;
  std::size_t largest_block() const override { return context.largest_block(); }

  std::unique_ptr<Kernel> prepare(const Operation& operation) override;
  std::size_t most_operands() const override;
  void upload(void* handle, const void* source, std::size_t bytes) override;
  void download(void* destination, Buffer source, std::size_t bytes) override;
  void synchronize() override;
  void submit_together(const std::function<void()>& launches) override;

  // For measurements: as `synchronize` and `download`, but a Fault stays pending.
  void finish();
  void peek(void* destination, void* handle, std::size_t bytes);

  // In ceilings.cpp.
  void copy(void* destination, void* source, std::size_t bytes) override;
  double run_multiply_adds() override;

  nk::Context& (*host)() = nullptr;
  Context context;
  Pipelines pipelines{context};
  Pace pace{std::bind_front(&Runtime::time_multiply_adds, this)};
  Stream stream{context, pipelines, pace};
  // The blocks of plans' tables, which lie outside the pool.
  SizedCache<std::string, void> tables{256, 128 << 20};
  // Of the tiles of large products: see plan/products/gemm_tile.cpp.
  std::once_flag tiles_measured;
  std::vector<double> tile_rates;

 private:
  // These two are in ceilings.cpp too.
  Pace::Trial time_multiply_adds(DType dtype, std::int64_t workgroups);
  double launch_multiply_adds(DType dtype, std::int64_t workgroups);

  Transfers transfers_{context, stream};

  std::mutex copy_mutex_;
  std::unique_ptr<Kernel> copy_;
  std::size_t copy_bytes_ = 0;
  std::mutex multiply_adds_mutex_;
  std::unique_ptr<Kernel> multiply_adds_;
  // What that kernel was made for.
  std::pair<DType, std::int64_t> multiply_adds_key_{};
  TrackedBuffer sink_;
};

}  // namespace nk::wgpu
