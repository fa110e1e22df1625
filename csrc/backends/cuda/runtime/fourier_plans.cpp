#include "backends/cuda/runtime/fourier_plans.h"

#include <mutex>
#include <numeric>

#include "backends/cuda/api/cufft.h"

namespace nk::cuda {

class FourierPlans::Planned {
 public:
  Planned(const Context& context, const FourierProblem& problem) : context_(context) {
    fft::check(api_.create(&handle_), "start");
    try {
      make(problem);
    } catch (...) {
      api_.destroy(handle_);
      throw;
    }
  }
  // Queued work may still use its tables.
  ~Planned() {
    context_.release_when_idle([&] { api_.destroy(handle_); });
  }
  Planned(const Planned&) = delete;
  Planned& operator=(const Planned&) = delete;

  std::size_t workspace_bytes() const { return workspace_bytes_; }

  void enqueue(void* output, void* input, void* workspace, bool is_inverse) {
    // The stream and the workspace are part of the plan, which all launches share.
    const std::scoped_lock lock(mutex_);
    fft::check(api_.set_stream(handle_, context_.stream()), "take a stream");
    if (workspace != nullptr)
      fft::check(api_.set_workspace(handle_, workspace), "take a workspace");
    const auto call = [&]<class In, class Out, class... Rest>(
                          int (*execute)(fft::Handle, In*, Out*, Rest...), Rest... rest) {
      fft::check(execute(handle_, static_cast<In*>(input), static_cast<Out*>(output), rest...),
                 "transform");
    };
    const int direction = is_inverse ? fft::kInverse : fft::kForward;
    switch (type_) {
      case fft::kComplex64: return call(api_.complex64, direction);
      case fft::kComplex128: return call(api_.complex128, direction);
      case fft::kFromFloat32: return call(api_.from_float32);
      case fft::kFromFloat64: return call(api_.from_float64);
      case fft::kToFloat32: return call(api_.to_float32);
      default: return call(api_.to_float64);
    }
  }

 private:
  static int type_of(DType output, DType input) {
    const bool is_single = real_dtype(input) == DType::float32;
    if (!is_complex(input)) return is_single ? fft::kFromFloat32 : fft::kFromFloat64;
    if (!is_complex(output)) return is_single ? fft::kToFloat32 : fft::kToFloat64;
    return is_single ? fft::kComplex64 : fft::kComplex128;
  }

  void make(const FourierProblem& problem) {
    const auto& [output, input] = problem;
    type_ = type_of(output.dtype, input.dtype);
    std::vector<long long> to(output.shape.begin() + 1, output.shape.end());
    std::vector<long long> from(input.shape.begin() + 1, input.shape.end());
    std::vector<long long> lengths = is_complex(output.dtype) ? from : to;
    // Without extents it takes gapless arrays, for which it has more kernels.
    const bool is_gapless = output.strides == contiguous_strides(output.shape) &&
                            input.strides == contiguous_strides(input.shape);
    fft::check(api_.set_auto_allocation(handle_, 0), "start");
    fft::check(
        api_.make_plan(handle_, static_cast<int>(lengths.size()), lengths.data(),
                       is_gapless ? nullptr : from.data(), input.strides.back(), input.strides[0],
                       is_gapless ? nullptr : to.data(), output.strides.back(), output.strides[0],
                       type_, input.shape[0], &workspace_bytes_),
        text("plan to make ", output, " of ", input));
  }

  const fft::Api& api_ = fft::api();
  const Context& context_;
  fft::Handle handle_ = 0;
  int type_ = 0;
  std::size_t workspace_bytes_ = 0;
  std::mutex mutex_;
};

// It looks its plan up at each launch, since far more kernels are cached than plans may be.
class FourierPlans::Loaded final : public Command {
 public:
  Loaded(FourierPlans& library, LibraryFourier fourier, std::vector<std::size_t>& scratch_bytes)
      : library_(library),
        fourier_(std::move(fourier)),
        workspace_bytes_(library.plan_for(fourier_.problem)->workspace_bytes()) {
    if (workspace_bytes_ == 0) return;
    workspace_ = {Slot::Group::scratch, scratch_bytes.size()};
    scratch_bytes.push_back(workspace_bytes_);
  }

  void enqueue(const Arguments& arguments) const override {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<Planned> plan =
        captured_ ? captured_ : library_.plan_for(fourier_.problem);
    if (library_.context_.is_capturing()) captured_ = plan;
    if (plan->workspace_bytes() > workspace_bytes_) {
      fail<DeviceError>("cuda: cuFFT planned a transform again, and wants more than its ",
                        byte_count_text(workspace_bytes_), " of workspace");
    }
    plan->enqueue(fourier_.output.in(arguments).address(), fourier_.input.in(arguments).address(),
                  workspace_ ? workspace_->in(arguments).address() : nullptr, fourier_.is_inverse);
  }

 private:
  FourierPlans& library_;
  LibraryFourier fourier_;
  std::size_t workspace_bytes_;
  std::optional<Slot> workspace_;
  mutable std::mutex mutex_;
  // A captured graph goes on using the plan's code and tables.
  mutable std::shared_ptr<Planned> captured_;
};

std::unique_ptr<Command> FourierPlans::load(const LibraryFourier& fourier,
                                            std::vector<std::size_t>& scratch_bytes) {
  return std::make_unique<Loaded>(*this, fourier, scratch_bytes);
}

std::shared_ptr<FourierPlans::Planned> FourierPlans::plan_for(const FourierProblem& problem) {
  // The library does not tell. For an awkward length, its tables are a few times as long.
  const Dims& shape = problem.output.shape;
  const std::int64_t bytes = 4 * itemsize(problem.output.dtype) *
                             std::accumulate(shape.begin() + 1, shape.end(), std::int64_t{0});
  return plans_.get(problem, bytes, [&] { return std::make_shared<Planned>(context_, problem); });
}

}  // namespace nk::cuda
