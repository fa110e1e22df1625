#include "backends/cuda/entry.h"

#include <algorithm>
#include <array>

#include "backends/cuda/api/libraries.h"
#include "backends/cuda/plan/plan.h"
#include "backends/cuda/runtime/blas.h"
#include "backends/cuda/runtime/capturer.h"
#include "backends/cuda/runtime/command.h"
#include "backends/cuda/runtime/cudnn_library.h"
#include "backends/cuda/runtime/footprints.h"
#include "backends/cuda/runtime/fourier_plans.h"
#include "backends/cuda/runtime/solver.h"
#include "backends/cuda/runtime/transfers.h"
#include "core/support/error.h"

namespace nk::cuda {
namespace {

class LoadedPlan final : public Kernel {
 public:
  // `load` makes a step's command, and may append to the scratch sizes.
  template <class Load>
  LoadedPlan(const Context& context, Capturer& capturer, const Operation& operation, Plan plan,
             Load load)
      : context_(context),
        capturer_(capturer),
        dtype_(operation.outputs[0].dtype),
        footprints_(operation, plan) {
    scratch_bytes = plan.scratch_bytes;
    for (Step& step : plan.steps) {
      // The steps run in order, so they share the workspaces that their libraries ask for.
      std::vector<std::size_t> needed = plan.scratch_bytes;
      steps_.push_back({load(step, needed), step.when, std::move(step.scalars)});
      scratch_bytes.resize(std::max(scratch_bytes.size(), needed.size()));
      for (std::size_t i = 0; i < needed.size(); ++i)
        scratch_bytes[i] = std::max(scratch_bytes[i], needed[i]);
    }
  }

  void launch(const Arguments& given) const override {
    const Context::Scope scope(context_);
    if (context_.is_capturing()) {
      Context::Capture::take_next_state();
      capturer_.begin_launch(footprints_.of(given, scratch_bytes, context_.state()));
    }
    Arguments arguments = given;
    for (const auto& [command, when, scalars] : steps_) {
      arguments.scalars = scalars.empty() ? given.scalars : scalars;
      if (when == Step::When::always ||
          (when == Step::When::alpha_is_one) ==
              (arguments.scalars[0].bits == unit_alpha(dtype_).bits)) {
        command->enqueue(arguments);
      }
    }
  }

 private:
  struct LoadedStep {
    std::unique_ptr<Command> command;
    Step::When when;
    std::vector<ScalarBits> scalars;
  };

  const Context& context_;
  Capturer& capturer_;
  DType dtype_;
  Footprints footprints_;
  std::vector<LoadedStep> steps_;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index) : context_(index) {}

  void* allocate(std::size_t bytes) override {
    const Context::Scope scope(context_);
    if (bytes > capacity()) return nullptr;
    DevicePointer block = 0;
    const int status = driver().allocate(&block, bytes);
    if (status == kOutOfMemory) return nullptr;
    check(status, "allocate memory");
    return reinterpret_cast<void*>(block);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(void* handle, std::size_t) noexcept override {
    context_.release_when_idle([&] { driver().free(device_pointer(handle)); });
  }

  std::size_t capacity() const override { return context_.properties().memory_bytes; }

  std::unique_ptr<Kernel> prepare(const Operation& operation) override {
    const Context::Scope scope(context_);
    const auto load = [&](bool is_hopeful) {
      const DeviceProperties& device = context_.properties();
      const Target target{device.processors,
                          is_hopeful,
                          is_hopeful,
                          device.capability,
                          is_hopeful && device.capability >= 80,
                          is_hopeful && device.capability >= 80};
      return std::make_unique<LoadedPlan>(context_, capturer_, operation,
                                          make_plan(operation, target),
                                          std::bind_front(&CudaBackend::load_step, this));
    };
    try {
      return load(true);
    } catch (const UnsupportedError&) {
      // Only the libraries know what they can do for these shapes.
      return load(false);
    }
  }

  void upload(void* handle, const void* source, std::size_t bytes) override {
    const Context::Scope scope(context_);
    transfers_.upload(device_pointer(handle), static_cast<const std::byte*>(source), bytes);
  }

  void download(void* destination, Buffer source, std::size_t bytes) override {
    const Context::Scope scope(context_);
    transfers_.download(static_cast<std::byte*>(destination), device_pointer(source.address()),
                        bytes);
    context_.raise_pending_fault();
  }

  void synchronize() override {
    const Context::Scope scope(context_);
    context_.wait();
    context_.raise_pending_fault();
  }

  bool can_capture() const override { return true; }
  std::unique_ptr<Capture> capture(const std::function<void()>& launches) override {
    return capturer_.capture(launches);
  }

  void copy(void* destination, void* source, std::size_t bytes) override {
    const Context::Scope scope(context_);
    check(driver().copy_on_device(device_pointer(destination), device_pointer(source), bytes,
                                  context_.stream()),
          "copy");
  }

  double run_multiply_adds() override {
    const Context::Scope scope(context_);
    MultiplyAdds work = plan_multiply_adds({context_.properties().processors});
    const std::array factor{ScalarBits::of(0.5F)};
    load_kernel_call(context_, modules_, std::move(work.call))->enqueue({.scalars = factor});
    return work.operation_count;
  }

 private:
  std::unique_ptr<Command> load_step(Step& step, std::vector<std::size_t>& scratch_bytes) {
    if (auto* call = std::get_if<KernelCall>(&step.action)) {
      return load_kernel_call(context_, modules_, std::move(*call));
    }
    if (const auto* fourier = std::get_if<LibraryFourier>(&step.action)) {
      return fourier_plans_.load(*fourier, scratch_bytes);
    }
    if (auto* product = std::get_if<LibraryProduct>(&step.action)) {
      return blas_.load(std::move(*product), scratch_bytes);
    }
    if (auto* call = std::get_if<SolverCall>(&step.action))
      return solver_.load(*call, scratch_bytes);
    if (const auto* attention = std::get_if<LibraryAttention>(&step.action))
      return cudnn_.load(*attention, scratch_bytes);
    return cudnn_.load(std::get<LibraryConvolution>(step.action), scratch_bytes);
  }

  Context context_;
  ModuleCache modules_{context_};
  FourierPlans fourier_plans_{context_};
  Blas blas_{context_};
  Cudnn cudnn_{context_};
  Solver solver_{context_};
  Capturer capturer_{context_};
  Transfers transfers_{context_};
};

DeviceInfo describe(int index) {
  const DeviceProperties properties = device_properties(index);
  std::array<char, 256> name{};
  check(driver().get_device_name(name.data(), name.size() - 1, properties.device),
        "query the device");
  const int version = driver().version;
  return {name.data(), text("compute capability ", capability_text(properties.capability), ", ",
                            byte_count_text(properties.memory_bytes), ", driver for CUDA ",
                            version / 1000, ".", version % 1000 / 10)};
}

}  // namespace

std::vector<DeviceInfo> enumerate() {
  int count = 0;
  check(driver().get_device_count(&count), "count the devices");
  if (count == 0) {
    fail<DeviceError>("NVIDIA's driver lists no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES");
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(count);
  for (int index = 0; index < count; ++index) devices.push_back(describe(index));
  return devices;
}

std::unique_ptr<Backend> open(int index) { return std::make_unique<CudaBackend>(index); }

}  // namespace nk::cuda
