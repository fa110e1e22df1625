#include "backends/cuda/api/dependencies.h"
#include "backends/cuda/runtime/command.h"

namespace nk::cuda {
namespace {

std::array<unsigned, 3> to_three(Extent2 extent) {
  return {static_cast<unsigned>(extent.x), static_cast<unsigned>(extent.y), 1};
}

class KernelCommand final : public Command {
 public:
  KernelCommand(const Context& context, ModuleCache& modules, KernelCall call)
      : context_(context), module_(modules.load(call.source, call.name)), call_(std::move(call)) {
    // See kernels_cuda/library/early_start.cuh.
    may_start_early_ = context.properties().capability >= 90 &&
                       call_.source.find("  wait_for_earlier_kernels(") != std::string::npos;
    std::string().swap(call_.source);
    if (call_.shared_bytes > 0) {
      check(driver().set_function_attribute(module_->function(), kMostSharedBytes,
                                            call_.shared_bytes),
            "reserve shared memory");
    }
  }

  void enqueue(const Arguments& arguments) const override {
    SmallVector<std::uint64_t, 128> words{context_.state()};
    for (const std::optional<Slot>& slot : call_.operands) {
      words.push_back(slot ? device_pointer(slot->in(arguments).address()) : 0);
    }
    for (const ScalarBits scalar : arguments.scalars.first(call_.scalar_count)) {
      words.push_back(scalar.bits);
    }
    words.append(call_.constants.begin(), call_.constants.end());
    void* parameter = words.data();
    LaunchAttribute early{kMayStartEarly, {1}};
    // Only newer drivers can capture an early start in a graph.
    const LaunchConfig config{
        to_three(call_.grid),
        to_three(call_.block),
        static_cast<unsigned>(call_.shared_bytes),
        context_.stream(),
        &early,
        may_start_early_ && (!context_.is_capturing() || dependencies() != nullptr) ? 1U : 0U};
    check(driver().launch(&config, module_->function(), &parameter, nullptr), "launch a kernel");
  }

 private:
  const Context& context_;
  std::shared_ptr<const Module> module_;
  KernelCall call_;
  bool may_start_early_ = false;
};

}  // namespace

std::unique_ptr<Command> load_kernel_call(const Context& context, ModuleCache& modules,
                                          KernelCall call) {
  return std::make_unique<KernelCommand>(context, modules, std::move(call));
}

}  // namespace nk::cuda
