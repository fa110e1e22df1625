#include "backends/cuda/runtime/module_cache.h"

namespace nk::cuda {

Module::Module(const Context& context, const std::string& cubin, const std::string& entry_point)
    : context_(context) {
  check(driver().load_module(&handle_, cubin.data()), "load a kernel");
  const int status = driver().get_function(&function_, handle_, entry_point.c_str());
  if (status != 0) driver().unload_module(handle_);
  check(status, "load a kernel");
}

Module::~Module() {
  context_.release_when_idle([&] { driver().unload_module(handle_); });
}

std::shared_ptr<const Module> ModuleCache::load(const std::string& source,
                                                const std::string& entry_point) {
  std::unique_lock lock(mutex_);
  if (const auto* found = modules_.find(source)) return *found;
  if (!compiler_) compiler_.emplace(context_.properties().capability, driver().toolkit_major);
  const Compiler& compiler = *compiler_;
  // Threads compile side by side, at the risk of doing the same work twice.
  lock.unlock();

  const std::string key = compiler.identity() + "\n" + source;
  std::optional<std::string> cubin = disk_.find(key);
  if (!cubin) {
    cubin = compiler.compile(source);
    disk_.store(key, *cubin);
  }
  auto module = std::make_shared<const Module>(context_, *cubin, entry_point);

  lock.lock();
  const auto evicted = modules_.insert(source, module);
  lock.unlock();
  return module;
}

}  // namespace nk::cuda
