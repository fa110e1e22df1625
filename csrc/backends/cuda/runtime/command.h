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

// An alpha of 1 for operands of a float dtype, as a launch's scalars hold it.
inline ScalarBits unit_alpha(DType dtype) {
  switch (compute_dtype(dtype)) {
    case DType::float32: return ScalarBits::of(1.0F);
    case DType::float64: return ScalarBits::of(1.0);
    default: unhandled_dtype("a scaled product on cuda", dtype);
  }
}

std::unique_ptr<Command> load_kernel_call(const Context& context, ModuleCache& modules,
                                          KernelCall call);

}  // namespace nk::cuda
