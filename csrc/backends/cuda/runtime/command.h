#pragma once

#include <cstddef>
#include <memory>

#include "backends/cuda/plan/plan.h"
#include "backends/cuda/runtime/context.h"
#include "backends/cuda/runtime/module_cache.h"

namespace nk::cuda {

// A plan's step, loaded onto a device.
class Command {
 public:
  virtual ~Command() = default;

  // Needs a Context::Scope. It neither allocates on the device nor waits for it.
  virtual void enqueue(const Arguments& arguments) const = 0;
};

std::unique_ptr<Command> load_kernel_call(const Context& context, ModuleCache& modules,
                                          KernelCall call);

}  // namespace nk::cuda
