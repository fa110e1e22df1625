#include <map>

#include "backends/cpu/gemm/block_product.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"
#include "backends/cpu/tiles/tile_program.h"
#include "core/dtype_visit.h"

namespace nk::cpu {
namespace {

std::unique_ptr<Kernel> prepare_bare_product(const Operation& operation) {
  Operation bare{Gemm(), {operation.outputs[0]}, {operation.inputs[0], operation.inputs[1]}};
  bare.outputs[0].dtype = bare.inputs[0].dtype;
  return kernel_set().prepare_gemm(bare);
}

// Runs the tail as a tile program on each block of sums.
class FusedGemmKernel final : public Kernel {
 public:
  FusedGemmKernel(const FusedGemm& fused, const Operation& operation)
      : kernel_(prepare_bare_product(operation)),
        product_(dynamic_cast<const BlockProduct&>(*kernel_)),
        sums_(operation.outputs.size()) {
    scratch_bytes = product_.scratch_bytes;
    std::vector<TileLayout> layouts;
    const auto add = [&](const Operand& operand) {
      const std::size_t rows = operand.shape.size() - 2;
      MatrixStrides strides{slice(operand.strides, 0, rows), operand.strides[rows],
                            operand.strides.back()};
      if (product_.layout().is_transposed) std::swap(strides.row, strides.column);
      layouts.push_back({operand.dtype, strides.row, strides.column});
      operands_.push_back({std::move(strides), itemsize(operand.dtype)});
    };
    std::ranges::for_each(operation.outputs, add);
    std::for_each(operation.inputs.begin() + 1, operation.inputs.end(), add);
    const ProductShape& shape = product_.layout().shape;
    const DType dtype = compute_dtype(operation.inputs[0].dtype);
    factors_[0] = float_bits(dtype, 1);
    output_fits_sums_ = operation.outputs[0].dtype == dtype;
    const auto [first_step, second_step] = product_.sums_steps();
    for (const std::int64_t step : {first_step, second_step, product_.layout().output.row}) {
      layouts[sums_] = {dtype, step, 1, true};
      tails_.try_emplace(step, fused.tail, layouts, shape.m, shape.n);
    }
  }

  void launch(const Arguments& arguments) const override {
    const auto is_output = [&](const Buffer& input) {
      return input.address() == arguments.outputs[0].address();
    };
    Sink sink(*this, arguments);
    sink.lends_output = output_fits_sums_ && std::ranges::none_of(arguments.inputs, is_output);
    product_.run({arguments.outputs, arguments.inputs.first(2), factors_, arguments.scratch},
                 &sink);
  }

 private:
  struct Access {
    MatrixStrides strides;
    std::int64_t itemsize;
  };

  class Sink final : public BlockSink {
   public:
    Sink(const FusedGemmKernel& kernel, const Arguments& arguments)
        : kernel_(kernel), scalars_(arguments.scalars), starts_(addresses_of(arguments)) {
      starts_.erase_at(kernel.sums_);
    }

    void take(std::int64_t batch, Range rows, Range columns, void* sums,
              std::int64_t step) const override {
      Addresses addresses = starts_;
      for (std::size_t i = 0; i < addresses.size(); ++i) {
        if (i == kernel_.sums_) continue;
        const auto& [strides, size] = kernel_.operands_[i];
        addresses[i] += size * (kernel_.product_.layout().batch_offset(strides, batch) +
                                rows.first * strides.row + columns.first * strides.column);
      }
      addresses[kernel_.sums_] = static_cast<std::byte*>(sums);
      const TileProgram& tail =
          rows.count == 1 ? kernel_.tails_.begin()->second : kernel_.tails_.at(step);
      TileRunner(tail, scalars_).run(addresses.data(), rows.count, columns.count);
    }

   private:
    const FusedGemmKernel& kernel_;
    std::span<const ScalarBits> scalars_;
    Addresses starts_;
  };

  std::unique_ptr<Kernel> kernel_;
  const BlockProduct& product_;
  // The tail's operands are the outputs, the sums in b's place, and the other inputs.
  std::size_t sums_;
  std::vector<Access> operands_;
  // The product's alpha and beta.
  std::array<ScalarBits, 2> factors_{};
  bool output_fits_sums_;
  // By the step between rows of sums.
  std::map<std::int64_t, TileProgram> tails_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const FusedGemm& fused, const Operation& operation) {
  return std::make_unique<FusedGemmKernel>(fused, operation);
}

}  // namespace nk::cpu
