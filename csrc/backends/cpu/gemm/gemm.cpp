#include <algorithm>
#include <memory>
#include <optional>

#include "backends/cpu/gemm/batches.h"
#include "backends/cpu/gemm/block_product.h"
#include "backends/cpu/gemm/epilogue.h"
#include "backends/cpu/gemm/layout.h"
#include "backends/cpu/gemm/loops.h"
#include "backends/cpu/gemm/microkernels.h"
#include "backends/cpu/gemm/pack.h"
#include "backends/cpu/gemm/quantized.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "core/runtime/backend.h"
#include "core/support/error.h"

namespace nk::cpu::NK_ISA {
namespace {

// A product of matrices that lie in memory, for one launch.
template <class S, class T = SumOf<S>>
class StridedProduct final : public Product<T> {
 public:
  StridedProduct(const GemmLayout& layout, const Plan& plan, const TileShape& tile,
                 const Gemm& gemm, const Arguments& arguments, const QuantizedMatrix<T>* quantized,
                 const BlockSink* sink)
      : layout_(layout),
        plan_(plan),
        tile_(tile),
        left_(address(arguments.inputs[layout.is_transposed ? 1 : 0])),
        right_(address(arguments.inputs[layout.is_transposed ? 0 : 1])),
        quantized_(quantized),
        bias_(layout.has_bias ? address(arguments.inputs[2]) : nullptr),
        output_(address(arguments.outputs[0])),
        epilogue_{gemm.activation, gemm.accumulate, arguments.scalars[0].as<T>(),
                  arguments.scalars[1].as<T>()},
        sink_(sink) {}

  Rows<const T> left(std::int64_t batch, Range rows, Range depth, T* scratch) const override {
    const Matrix<const S> block = matrix(left_, layout_.left, batch).from(rows.first, depth.first);
    if constexpr (std::is_same_v<S, T>) {
      if (layout_.left_in_place) return {block.data, block.row_stride};
    }
    pack_rows<S>({scratch, plan_.packed_step}, block, rows.count, depth.count);
    return {scratch, plan_.packed_step};
  }

  Panels<T> right(std::int64_t batch, Range depth, Range columns, T* scratch) const override {
    if constexpr (std::is_floating_point_v<T>) {
      if (quantized_ != nullptr) return quantized_->pack(scratch, depth, columns);
    }
    const Matrix<const S> block =
        matrix(right_, layout_.right, batch).from(depth.first, columns.first);
    const bool is_dots = plan_.method == Method::dots;
    if constexpr (std::is_same_v<S, T>) {
      if (layout_.right_in_place) {
        if (is_dots || plan_.method == Method::thin)
          return {{block.data, block.row_stride}, block.column_stride};
        const std::int64_t whole = columns.count & -tile_.columns;
        Rows<const T> edge{block.at(0, whole), block.row_stride};
        if ((columns.count & (tile_.lanes - 1)) != 0) {
          edge =
              pack_panels(scratch, block.from(0, whole), depth.count, columns.count - whole).edge;
        }
        return {{block.data, block.row_stride}, tile_.columns, edge};
      }
    }
    if (!is_dots) return pack_panels(scratch, block, depth.count, columns.count);
    pack_rows<S>({scratch, plan_.packed_step}, block.transposed(), columns.count, depth.count);
    return {{scratch, 1}, plan_.packed_step};
  }

  Rows<T> plain_output(std::int64_t batch) const override {
    if constexpr (std::is_same_v<S, T>) {
      if (layout_.output.column == 1 && bias_ == nullptr && epilogue_.alpha == 1 &&
          epilogue_.activation == Activation::none && !epilogue_.accumulate &&
          (sink_ == nullptr || sink_->lends_output)) {
        return {matrix(output_, layout_.output, batch).data, layout_.output.row};
      }
    }
    return {};
  }

  void finish(std::int64_t batch, Range rows, Range columns, Rows<T> sums) const override {
    if (sink_ != nullptr) return sink_->take(batch, rows, columns, sums.data, sums.step);
    Matrix<const S> bias;
    if (bias_ != nullptr) bias = matrix(bias_, layout_.bias, batch).from(rows.first, columns.first);
    epilogue_.apply(matrix(output_, layout_.output, batch).from(rows.first, columns.first), sums,
                    bias, rows.count, columns.count);
  }

  void note_stored(std::int64_t batch, Range rows, Range columns) const override {
    if (sink_ == nullptr) return;
    sink_->take(batch, rows, columns,
                matrix(output_, layout_.output, batch).at(rows.first, columns.first),
                layout_.output.row);
  }

 private:
  static S* address(Buffer buffer) { return reinterpret_cast<S*>(buffer.address()); }

  template <class Element>
  Matrix<Element> matrix(Element* data, const MatrixStrides& strides, std::int64_t batch) const {
    return {data + layout_.batch_offset(strides, batch), strides.row, strides.column};
  }

  const GemmLayout& layout_;
  const Plan& plan_;
  const TileShape& tile_;
  const S* left_;
  const S* right_;
  const QuantizedMatrix<T>* quantized_;
  const S* bias_;
  S* output_;
  Epilogue<S> epilogue_;
  const BlockSink* sink_;
};

template <class S>
class GemmKernel final : public BlockProduct {
 public:
  explicit GemmKernel(const Operation& operation)
      : gemm_(std::get<Gemm>(operation.kind)),
        layout_(operation, kernels_.tile),
        plan_(layout_.shape, layout_.method, packing(), kernels_.tile, num_threads()) {
    if (plan_.threads > 1 && plan_.grains < kGrainsToWake) {
      lone_plan_.emplace(layout_.shape, layout_.method, packing(), kernels_.tile, 1);
    }
    const std::size_t bytes =
        std::max(plan_.scratch_bytes(), lone_plan_.value_or(plan_).scratch_bytes());
    if (bytes > kStackBytes) scratch_bytes = {bytes};
    if constexpr (std::is_floating_point_v<T>) {
      if (layout_.is_quantized) quantized_.emplace(operation);
      if (has_short_dots(layout_.shape, kernels_.tile))
        kernels_.multiply_dots = multiply_short_dots<T>;
    }
    if constexpr (std::is_same_v<T, float>) {
      if (quantized_ && FewQuantizedRows::suits(layout_.shape, *quantized_)) {
        scratch_bytes = {few_rows_.emplace(layout_.shape, *quantized_).scratch_bytes()};
      }
    }
  }

  void run(const Arguments& arguments, const BlockSink* sink) const override {
    std::optional<QuantizedMatrix<T>> quantized;
    if constexpr (std::is_floating_point_v<T>) {
      if (quantized_) quantized = quantized_->in(arguments);
    }
    const auto product_for = [&](const Plan& plan) {
      return StridedProduct<S>(layout_, plan, kernels_.tile, gemm_, arguments,
                               quantized ? &*quantized : nullptr, sink);
    };
    if constexpr (std::is_same_v<T, float>) {
      if (few_rows_ && quantized) {
        return few_rows_->multiply(product_for(plan_), *quantized, arguments.scratch[0].address());
      }
    }
    alignas(64) std::byte stack[kStackBytes];
    const ThreadChoice choice(plan_.grains);
    const Plan& plan = lone_plan_ && choice.is_alone() ? *lone_plan_ : plan_;
    const StridedProduct<S> product = product_for(plan);
    if constexpr (std::is_floating_point_v<S>) {
      if (S* output = product.plain_output(0).data;
          output != nullptr && sink == nullptr && suits_one_group(layout_, plan, kernels_.tile)) {
        return multiply_batch(layout_, plan, kernels_, product.left(0, {}, {}, nullptr).data,
                              product.right(0, {}, {}, nullptr).first.data, output);
      }
    }
    multiply(product, plan, kernels_,
             scratch_bytes.empty() ? stack : arguments.scratch[0].address());
  }

  const GemmLayout& layout() const override { return layout_; }
  std::array<std::int64_t, 2> sums_steps() const override {
    return {plan_.sums_step, lone_plan_.value_or(plan_).sums_step};
  }

 private:
  using T = SumOf<S>;

  // Small products spare themselves a visit to the pool.
  static constexpr std::size_t kStackBytes = 16 << 10;

  Packing packing() const {
    const bool has_ragged_edge = layout_.method != Method::dots && layout_.method != Method::thin &&
                                 layout_.shape.n % kernels_.tile.lanes != 0;
    return {!layout_.left_in_place, !layout_.right_in_place || has_ragged_edge};
  }

  Microkernels<SumOf<S>> kernels_ = microkernels<SumOf<S>>();
  Gemm gemm_;
  GemmLayout layout_;
  Plan plan_;
  // For a short product, while the threads sleep.
  std::optional<Plan> lone_plan_;
  std::optional<QuantizedMatrix<T>> quantized_;
  std::optional<FewQuantizedRows> few_rows_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_gemm(const Operation& operation) {
  switch (const DType dtype = operation.outputs[0].dtype) {
    case DType::bfloat16: return std::make_unique<GemmKernel<BFloat16>>(operation);
    case DType::float16: return std::make_unique<GemmKernel<Float16>>(operation);
    case DType::float32: return std::make_unique<GemmKernel<float>>(operation);
    case DType::float64: return std::make_unique<GemmKernel<double>>(operation);
    case DType::int32: return std::make_unique<GemmKernel<std::uint32_t>>(operation);
    case DType::int64: return std::make_unique<GemmKernel<std::uint64_t>>(operation);
    default: fail<UnsupportedError>("matmul: the cpu has no kernel for ", dtype);
  }
}

}  // namespace nk::cpu::NK_ISA
