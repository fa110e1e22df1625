#include <atomic>

#include "backends/cpu/indexing/routines.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {
namespace {

class CountKernel final : public Kernel {
 public:
  CountKernel(std::int64_t length, DType dtype)
      : count_true_(kernel_set().indexing->count_true), dtype_(dtype), runs_(length, length / 16) {}

  void launch(const Arguments& arguments) const override {
    const auto* mask = reinterpret_cast<const std::uint8_t*>(arguments.inputs[0].address());
    std::atomic<std::int64_t> total = 0;
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      total += count_true_(mask + first, last - first);
    });
    std::byte* const output = arguments.outputs[0].address();
    if (dtype_ == DType::int32) {
      *reinterpret_cast<std::int32_t*>(output) = static_cast<std::int32_t>(total);
    } else {
      *reinterpret_cast<std::int64_t*>(output) = total;
    }
  }

 private:
  decltype(IndexingRoutines::count_true) count_true_;
  DType dtype_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_count(const Reduce& reduce, const Operation& operation) {
  const DType dtype = operation.outputs[0].dtype;
  const Operand& mask = operation.inputs[0];
  const bool is_count = reduce.reduction == Reduction::sum && operation.outputs.size() == 1 &&
                        mask.dtype == DType::bool_ &&
                        (dtype == DType::int32 || dtype == DType::int64) &&
                        reduce.element == cast_program(DType::bool_, dtype) &&
                        reduce.finish == cast_program(dtype, dtype);
  if (!is_count || mask.shape.back() != mask.size() || mask.strides.back() != 1) return nullptr;
  return std::make_unique<CountKernel>(mask.size(), dtype);
}

}  // namespace nk::cpu
