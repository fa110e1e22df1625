#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backends/wgpu/runtime/context.h"
#include "core/support/lru_cache.h"

namespace nk::wgpu {

// The most bytes of parameters that a shader may have: the smallest uniform binding of any adapter.
inline constexpr std::size_t kMaxParameterBytes = 16384;

// What a shader binds. Group 0 holds its storage buffers, the writable ones first. Parameters are
// immediates if they fit, and else a uniform buffer in group 1.
struct Signature {
  std::uint32_t writable = 0;
  std::uint32_t read_only = 0;
  std::uint32_t immediate_bytes = 0;
  // Whether binding 0 is the device's fault record. It counts as writable.
  bool reports_faults = false;
};

struct Pipeline {
  Signature signature;
  // Shared by all pipelines with as many buffers of each kind, and so are bind groups.
  WGPUBindGroupLayout buffer_layout;
  Owned<WGPUComputePipeline> handle;
};

// Compiles shaders, and keeps the most recently used. Thread-safe.
class Pipelines {
 public:
  explicit Pipelines(Context& context);

  // `key` determines the shader, so that `source` need only be called on a miss.
  std::shared_ptr<const Pipeline> get(const std::string& key, const Signature& signature,
                                      const std::function<std::string()>& source);

  WGPUBindGroupLayout uniform_layout() const { return uniform_layout_.get(); }

 private:
  Pipeline compile(const Signature& signature, const std::string& source);
  WGPUBindGroupLayout buffer_layout(const Signature& signature);

  Context& context_;
  Owned<WGPUBindGroupLayout> uniform_layout_;

  std::mutex mutex_;
  std::map<std::array<std::uint32_t, 2>, Owned<WGPUBindGroupLayout>> buffer_layouts_;
  LruCache<std::string, std::shared_ptr<const Pipeline>, std::hash<std::string>> cache_;
};

}  // namespace nk::wgpu
