#include "backends/cuda/runtime/command.h"

namespace nk::cuda {
namespace {

class KernelCommand final : public Command {
 public:
  KernelCommand(const Context& context, ModuleCache& modules, KernelCall call)
      : context_(context), module_(modules.load(call.source, call.name)), call_(std::move(call)) {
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
      words.push_back(slot ? device_pointer(slot->address(arguments)) : 0);
    }
    for (const ScalarBits scalar : arguments.scalars.first(call_.scalar_count)) {
      words.push_back(scalar.bits);
    }
    words.append(call_.constants.begin(), call_.constants.end());
    void* parameter = words.data();
    check(driver().launch(module_->function(), call_.grid.x, call_.grid.y, 1, call_.block.x,
                          call_.block.y, 1, call_.shared_bytes, context_.stream(), &parameter,
                          nullptr),
          "launch a kernel");
  }

 private:
  const Context& context_;
  std::shared_ptr<const Module> module_;
  KernelCall call_;
};

}  // namespace

std::unique_ptr<Command> load_kernel_call(const Context& context, ModuleCache& modules,
                                          KernelCall call) {
  return std::make_unique<KernelCommand>(context, modules, std::move(call));
}

}  // namespace nk::cuda
