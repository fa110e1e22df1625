#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "backends/cpu/conv/loops.h"
#include "backends/cpu/conv/stencil.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

// A map that fills `output` from one element.
std::unique_ptr<Kernel> prepare_fill(const Operand& output) {
  Operand element = output;
  std::fill(element.strides.begin(), element.strides.end(), 0);
  const Operation copy = copy_operation(output, element);
  return prepare_kernel(std::get<Map>(copy.kind), copy);
}

// Whether constant filters are worth keeping as panels too.
bool repays_keeping(const Schedule& schedule, const Operand& filters) {
  // Beside more rows than this, making the panels takes no time to speak of.
  constexpr std::int64_t kMostRows = 512;
  // Winograd's planes take four times the room. Beyond that, panels are mostly padding.
  constexpr std::int64_t kMostGrowth = 5;
  return schedule.boxes_per_task * schedule.rows.most_tiles() <= kMostRows &&
         schedule.all_panels_bytes() / kMostGrowth <=
             element_count(filters.shape) * itemsize(filters.dtype);
}

class ConvolutionKernel final : public Kernel {
 public:
  ConvolutionKernel(const Convolution& convolution, const Operation& operation)
      : convolution_(convolution),
        routines_(kernel_set().find_convolution(operation.outputs[0].dtype)) {
    const Decomposition decomposition = decompose(operation, routines_.microtile);
    if (decomposition.leaves_gaps) fill_ = prepare_fill(operation.outputs[0]);
    if (!decomposition.parts.empty() && decomposition.parts[0].is(Technique::stencil)) {
      scratch_bytes = {stencils_.emplace(decomposition.parts, routines_.microtile).scratch_bytes()};
      return;
    }
    std::size_t bytes = 1;
    for (const Correlation& part : decomposition.parts) {
      Part& added = parts_.emplace_back(Part{{part, routines_.microtile, num_threads()}});
      bytes = std::max(bytes, added.shared.scratch_bytes());
      if (added.shared.threads > 1 && added.shared.grains < kGrainsToWake) {
        bytes = std::max(bytes, added.lone.emplace(part, routines_.microtile, 1).scratch_bytes());
      }
    }
    scratch_bytes = {bytes};
    if (convolution.pass == Convolution::Pass::forward && parts_.size() == 1 &&
        repays_keeping(parts_[0].shared, operation.inputs[1])) {
      prepacked_input = 1;
      prepacked_bytes = parts_[0].shared.all_panels_bytes();
    }
  }

  void prepack(Buffer outcome, Buffer filters, std::span<const Buffer> scratch) const override {
    keep_panels(parts_[0].shared, routines_, filters.address(), scratch[0].address(),
                outcome.address());
  }

  void launch(const Arguments& arguments) const override {
    if (fill_ != nullptr) {
      double zero = 0;
      const Buffer source{&zero, 0};
      fill_->launch({arguments.outputs, {&source, 1}, {}, {}});
    }
    const Operands operands = operands_of(arguments);
    std::byte* scratch = arguments.scratch[0].address();
    if (stencils_) stencils_->run(routines_, operands, scratch);
    for (const auto& [shared, lone] : parts_) {
      const ThreadChoice choice(shared.grains);
      if (lone && choice.is_alone()) {
        correlate(*lone, routines_, operands, scratch, nullptr);
      } else {
        correlate(shared, routines_, operands, scratch, arguments.prepacked.address());
      }
    }
  }

 private:
  struct Part {
    Schedule shared;
    // For a short one, while the threads sleep.
    std::optional<Schedule> lone;
  };

  Operands operands_of(const Arguments& arguments) const {
    const bool is_filter = convolution_.pass == Convolution::Pass::backward_filter;
    const bool has_bias = arguments.inputs.size() > 2;
    const ScalarBits alpha = arguments.scalars[0];
    const std::int64_t size = routines_.storage_size;
    const bool keeps_values = size == sizeof(double)
                                  ? alpha.as<double>() == 1
                                  : size == sizeof(float) && alpha.as<float>() == 1;
    return {
        .image = arguments.inputs[is_filter ? 1 : 0].address(),
        .right = arguments.inputs[is_filter ? 0 : 1].address(),
        .bias = has_bias ? arguments.inputs[2].address() : nullptr,
        .output = arguments.outputs[0].address(),
        .blending = {convolution_.activation, convolution_.accumulate, alpha, arguments.scalars[1]},
        .is_plain = keeps_values && !has_bias && !convolution_.accumulate &&
                    convolution_.activation == Activation::none,
    };
  }

  Convolution convolution_;
  const ConvolutionRoutines& routines_;
  std::unique_ptr<Kernel> fill_;
  // One or the other.
  std::optional<Stencils> stencils_;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Convolution& convolution, const Operation& operation) {
  return std::make_unique<ConvolutionKernel>(convolution, operation);
}

}  // namespace nk::cpu
