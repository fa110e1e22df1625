#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "backends/cpu/fourier/transform.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

// Shorter lines are not worth splitting, even to fill the lanes.
constexpr std::int64_t kShortestSplitLine = 128;
// Lines are split if a block of them would be larger: past the L2 cache, or much further if they
// lie side by side, since a single line would then use little of each cache line that it touches.
constexpr std::int64_t kLargestBlockBytes = 768 << 10;
constexpr std::int64_t kLargestStridedBlockBytes = 16 << 20;
// All threads work on one line if it is this long, or shorter if there are too few lines.
constexpr std::int64_t kSharedLinePoints = 1 << 18;
constexpr std::int64_t kShortestSharedLine = 1 << 15;

// The transform along one axis.
class FourierPass {
 public:
  FourierPass(Fourier::Form form, const Operand& output, const Operand& input, std::size_t axis)
      : to_(lines_of(output, axis)), from_(lines_of(input, axis)), transform_(choose(form)) {
    const FourierMethod& method = transform_.method();
    groups_in_row_ = ceil_div(to_.others.shape.back(), transform_.most_lines());
    groups_ = to_.others.size() / to_.others.shape.back() * groups_in_row_;
    const auto points = static_cast<double>(method.padded);
    grains_ = (method.uses_chirp() ? 2 : 1) * points * std::log2(points + 1) / 2 *
              static_cast<double>(to_.others.size()) / kGrainCycles;
    if (shares_lines_) return;
    constexpr double kEnoughTasks = 512;
    const auto tasks = static_cast<std::int64_t>(std::clamp(grains_, 1.0, kEnoughTasks));
    groups_in_task_ = ceil_div(groups_, tasks);
    slots_ = std::min<std::int64_t>(num_threads(), ceil_div(groups_, groups_in_task_));
  }

  std::size_t scratch_bytes() const { return slots_ * transform_.scratch_bytes(); }

  void run(std::byte* output, std::byte* input, double factor, std::byte* scratch) const {
    const std::shared_ptr<const FourierPlan> plan = plan_for(transform_.method());
    const auto run_groups = [&](std::int64_t first, std::int64_t last, int slot) {
      for (std::int64_t group = first; group < last; ++group) {
        const std::int64_t row = group / groups_in_row_;
        const std::int64_t line = group % groups_in_row_ * transform_.most_lines();
        FourierLines to = to_.at(output, row, line);
        to.real_factor = to.imag_factor = factor;
        transform_.run(*plan, to, from_.at(input, row, line),
                       std::min(transform_.most_lines(), to_.others.shape.back() - line),
                       scratch + slot * transform_.scratch_bytes());
      }
    };
    const ThreadChoice choice(grains_);
    if (slots_ == 1 || choice.is_alone()) return run_groups(0, groups_, 0);
    parallel_for(ceil_div(groups_, groups_in_task_), static_cast<int>(slots_),
                 [&](std::int64_t task, int slot) {
                   run_groups(task * groups_in_task_,
                              std::min(groups_, (task + 1) * groups_in_task_), slot);
                 });
  }

 private:
  // An operand as lines. A block's lanes run along the last of the other axes.
  struct Side {
    std::int64_t length;
    std::int64_t stride;
    Operand others;

    bool is_side_by_side() const {
      return others.shape.back() > 1 && std::abs(others.strides.back()) < std::abs(stride);
    }

    FourierLines at(std::byte* data, std::int64_t row, std::int64_t line) const {
      std::int64_t offset = line * others.strides.back();
      for (std::size_t axis = others.shape.size() - 1; axis-- > 0; row /= others.shape[axis]) {
        offset += row % others.shape[axis] * others.strides[axis];
      }
      const std::int64_t size = itemsize(others.dtype);
      std::byte* first = data + offset * size;
      if (!is_complex(others.dtype)) return {first, nullptr, stride, others.strides.back()};
      return {first, first + size / 2, 2 * stride, 2 * others.strides.back()};
    }
  };

  static Side lines_of(const Operand& x, std::size_t axis) {
    Side side{x.shape[axis], x.strides[axis], x};
    side.others.shape[axis] = 1;
    return side;
  }

  LineTransform choose(Fourier::Form form) {
    FourierMethod method(real_dtype(to_.others.dtype), std::max(to_.length, from_.length),
                         Fourier::is_real(form));
    const FourierRoutines& routines = kernel_set().find_fourier(method.parts);

    merge_axes({&to_.others, &from_.others}, 0, to_.others.shape.size(), &to_.others);
    const Dims& shape = to_.others.shape;
    if (2 * shape.back() < routines.lanes) {
      const auto longest = std::ranges::max_element(shape) - shape.begin();
      for (Operand* others : {&to_.others, &from_.others}) {
        std::swap(others->shape[longest], others->shape.back());
        std::swap(others->strides[longest], others->strides.back());
      }
    }

    const bool side_by_side = to_.is_side_by_side() || from_.is_side_by_side();
    const std::int64_t largest = side_by_side ? kLargestStridedBlockBytes : kLargestBlockBytes;
    const bool fills_lanes = 2 * shape.back() > routines.lanes;
    if (fills_lanes ? method.padded * routines.on_block.point_bytes > largest
                    : method.padded >= kShortestSplitLine) {
      method.split();
    }
    const bool are_few = to_.others.size() < num_threads();
    shares_lines_ =
        method.is_split() && method.padded >= (are_few ? kShortestSharedLine : kSharedLinePoints);
    // Each thread should have a few tasks.
    const std::int64_t share = to_.others.size() / num_threads() / 2;
    return {method, form, shares_lines_ ? num_threads() : 1,
            side_by_side && !method.is_split() ? share : 0};
  }

  Side to_;
  Side from_;
  // Whether the threads work together on each line, rather than on lines of their own.
  bool shares_lines_ = false;
  LineTransform transform_;
  // A group is the lines of one call of the transform, and a row those along the last other axis.
  std::int64_t groups_in_row_;
  std::int64_t groups_;
  std::int64_t groups_in_task_ = 1;
  std::int64_t slots_ = 1;
  double grains_;
};

// One pass for each axis. They work in the output, or in scratch if that is real.
class FourierKernel final : public Kernel {
 public:
  FourierKernel(const Fourier& fourier, const Operation& operation)
      : factor_(fourier.factor(fourier.lengths(operation.outputs[0], operation.inputs[0]))) {
    using Form = Fourier::Form;
    const Operand& output = operation.outputs[0];
    const Operand& input = operation.inputs[0];
    const Form complex_form = fourier.is_inverse() ? Form::inverse : Form::forward;
    const std::size_t last = output.shape.size() - 1;
    scratch_bytes = {0};
    Operand work = output;
    if (fourier.form == Form::to_real && fourier.axes > 1) {
      work = {input.dtype, input.shape,
              dense_strides(input.shape, memory_order(output.shape, output.strides))};
      scratch_bytes.push_back(work.size() * itemsize(work.dtype));
    }
    for (std::int64_t i = 0; i < fourier.axes; ++i) {
      const std::size_t axis =
          fourier.form == Form::to_real ? last + 1 + i - fourier.axes : last - i;
      passes_.emplace_back(axis == last ? fourier.form : complex_form,
                           i + 1 == fourier.axes ? output : work, i == 0 ? input : work, axis);
      scratch_bytes[0] = std::max(scratch_bytes[0], passes_.back().scratch_bytes());
    }
  }

  void launch(const Arguments& arguments) const override {
    std::byte* output = arguments.outputs[0].address();
    std::byte* work = scratch_bytes.size() > 1 ? arguments.scratch[1].address() : output;
    for (const FourierPass& pass : passes_) {
      const bool is_last = &pass == &passes_.back();
      pass.run(is_last ? output : work,
               &pass == passes_.data() ? arguments.inputs[0].address() : work,
               is_last ? factor_ : 1, arguments.scratch[0].address());
    }
  }

 private:
  double factor_;
  std::vector<FourierPass> passes_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Fourier& fourier, const Operation& operation) {
  return std::make_unique<FourierKernel>(fourier, operation);
}

}  // namespace nk::cpu
