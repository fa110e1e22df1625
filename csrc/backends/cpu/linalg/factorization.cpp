// Shares a batch of small matrices out among threads, and leaves the others to LAPACK.

#include <algorithm>

#include "backends/cpu/kernels.h"
#include "backends/cpu/linalg/lapack.h"
#include "backends/cpu/linalg/small.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

using Method = Factorization::Method;

// A task is a run of matrices along one axis of the batch.
class SmallKernel final : public Kernel {
 public:
  SmallKernel(const Factorization& how, const Operation& operation) : how_(how) {
    const Operand& a = operation.inputs[0];
    const Operand& result = operation.outputs[0];
    const std::size_t rank = a.shape.size() - 2;
    extents_ = slice(a.shape, 0, rank);
    positions_ = contiguous_strides(extents_);
    batch_size_ = element_count(extents_);
    job_ = {how.method, a.dtype, 0, static_cast<int>(a.shape.back()), result.shape.back()};
    const Operand& other =
        how.method == Method::solve ? operation.inputs[1] : operation.outputs.back();
    strides_ = {in_bytes(a), in_bytes(result), in_bytes(other)};
    for (std::size_t i = 0; i < kRuns.size(); ++i) {
      job_.*kRuns[i] = {nullptr, 0, strides_[i][rank], strides_[i].back()};
      strides_[i][rank] = i == 0 ? 0 : strides_[i].back();
    }
    // Many right-hand sides are an axis of the batch, along which the matrix stays the same.
    if (how.method == Method::solve && job_.columns > std::ranges::max(extents_)) {
      extents_.push_back(std::exchange(job_.columns, 1));
      positions_.push_back(0);
    }
    along_ = std::ranges::max_element(extents_) - extents_.begin();
    for (std::size_t i = 0; i < kRuns.size(); ++i) (job_.*kRuns[i]).step = strides_[i][along_];

    const auto n = static_cast<double>(job_.order);
    const double cycles =
        (n + static_cast<double>(job_.columns)) * n * (2 + n / 4) * (is_complex(a.dtype) ? 3 : 1);
    grains_ = cycles * static_cast<double>(element_count(extents_)) / kGrainCycles;
    run_length_ = round_up<std::int64_t>(1 + static_cast<std::int64_t>(2 * kGrainCycles / cycles),
                                         kWidestVectorBytes / sizeof(double));
    length_ = extents_[along_];
    extents_[along_] = ceil_div(length_, run_length_);
  }

  void launch(const Arguments& arguments) const override {
    const Buffer other =
        how_.method == Method::solve ? arguments.inputs[1] : arguments.outputs.back();
    const ThreadChoice choice(grains_);
    const int threads = choice.is_alone() || grains_ < 2 ? 1 : INT32_MAX;
    parallel_for(element_count(extents_), threads, [&](std::int64_t task, int) {
      SmallMatrices job = job_;
      job.a.data = arguments.inputs[0].address();
      job.result.data = arguments.outputs[0].address();
      job.other.data = other.address();
      std::int64_t position = 0;
      for (std::size_t axis = extents_.size(); axis-- > 0; task /= extents_[axis]) {
        const std::int64_t index = task % extents_[axis] * (axis == along_ ? run_length_ : 1);
        if (axis == along_) job.count = std::min(run_length_, length_ - index);
        for (std::size_t i = 0; i < kRuns.size(); ++i)
          (job.*kRuns[i]).data += index * strides_[i][axis];
        position += index * positions_[axis];
      }
      const std::int64_t failure = kernels_.factorize_small(job);
      if (failure >= 0 && how_.may_fault())
        raise_fault({how_.fault_kind(), position + failure * positions_[along_], batch_size_});
    });
  }

 private:
  static constexpr std::array kRuns{&SmallMatrices::a, &SmallMatrices::result,
                                    &SmallMatrices::other};

  static Dims in_bytes(const Operand& x) {
    Dims strides = x.strides;
    for (std::int64_t& stride : strides) stride *= itemsize(x.dtype);
    return strides;
  }

  const KernelSet& kernels_ = kernel_set();
  Factorization how_;
  SmallMatrices job_{};
  std::int64_t batch_size_;
  // Of the grid of tasks.
  Dims extents_;
  // Along its axes: the strides of kRuns, and of the row-major position in the batch.
  std::array<Dims, 3> strides_;
  Dims positions_;
  // The axis that is cut into runs.
  std::size_t along_;
  std::int64_t length_;
  std::int64_t run_length_;
  double grains_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Factorization& how, const Operation& operation) {
  if (!how.is_small(operation.inputs[0])) return prepare_lapack(how, operation);
  return std::make_unique<SmallKernel>(how, operation);
}

}  // namespace nk::cpu
