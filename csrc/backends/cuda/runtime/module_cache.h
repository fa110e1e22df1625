#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "backends/cuda/runtime/compiler.h"
#include "backends/cuda/runtime/context.h"
#include "backends/cuda/runtime/disk_cache.h"
#include "core/support/lru_cache.h"

namespace nk::cuda {

// One kernel's code on a device. Unloading waits for the launches that are still queued.
class Module {
 public:
  Module(const Context& context, const std::string& cubin, const std::string& entry_point);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  FunctionHandle function() const { return function_; }

 private:
  const Context& context_;
  ModuleHandle handle_ = nullptr;
  FunctionHandle function_ = nullptr;
};

// Finds the module of a source in memory, else on disk, else compiles it.
class ModuleCache {
 public:
  explicit ModuleCache(const Context& context) : context_(context) {}

  // Needs a Context::Scope.
  std::shared_ptr<const Module> load(const std::string& source, const std::string& entry_point);

 private:
  static constexpr std::size_t kCapacity = 1024;

  const Context& context_;
  const DiskCache disk_{default_cache_directory()};

  // A forked child is refused before it gets here, so a plain mutex serves.
  std::mutex mutex_;
  // Opened with the first kernel, so that memory and transfers work without NVRTC.
  std::optional<Compiler> compiler_;
  LruCache<std::string, std::shared_ptr<const Module>, std::hash<std::string>> modules_{kCapacity};
};

}  // namespace nk::cuda
