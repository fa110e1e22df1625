#include "backends/gpu/scatter.h"
#include "backends/cuda/plan/kernel_builder.h"
#include "backends/cuda/plan/sorting/sort.h"

namespace nk::cuda {
namespace {

using gpu::ScatterStep;

// The items that a thread loads before it uses any.
constexpr std::int64_t kScatterBatch = 4;
constexpr gpu::BinTuning kBinTuning{.threads = kBlockThreads, .batch = kScatterBatch, .bins = 2048};

std::optional<Slot> slot_of(const View* view) {
  return view != nullptr ? std::optional(view->slot) : std::nullopt;
}

// Fills in kernels_cuda/indexing/scatter.cuh.
KernelBuilder scatter_kernel(std::string name, const ScatterStep& step, std::int64_t chunks) {
  const auto& [combine, output, positions, values] = step;
  const std::size_t rank = step.slice_rank();
  const std::size_t end = output.shape.size();
  const ScatterStep::Items items = step.items(chunks);

  KernelBuilder kernel(std::move(name), {output, positions, values});
  kernel.define("value", output.dtype);
  kernel.define("position", positions.dtype);
  kernel.define("combine", kSavedNames<Scatter::Combine>[static_cast<std::size_t>(combine)]);
  kernel.define("item_rank", items.shape.size());
  kernel.define("slice_rank", rank);
  kernel.define("indexed_rank", end - rank);
  kernel.push(element_count(items.shape));
  kernel.push(step.entries());
  kernel.push(step.places());
  kernel.push(positions.strides[0]);
  kernel.push(values.strides.back());
  kernel.push_axes(items.shape, {items.entry_strides, items.member_strides});
  kernel.push_axes(slice(output.shape, 0, rank),
                   {slice(output.strides, 0, rank), slice(values.strides, 0, rank)});
  kernel.push_axes(slice(output.shape, rank, end), {slice(output.strides, rank, end)});
  return kernel;
}

class ScatterCalls final : public gpu::ScatterKernels {
 public:
  explicit ScatterCalls(Plan& plan) : plan_(plan) {}

  bool has_wide_extremes() const override { return true; }

  void add_direct(const ScatterStep& step, const View* winners) override {
    KernelBuilder kernel = scatter_kernel("indexing/scatter_direct", step, step.entries());
    kernel.add_buffer(slot_of(winners));
    kernel.define("has_winners", winners != nullptr);
    kernel.define("batch", kScatterBatch);
    launch(kernel, ceil_div(element_count(step.values.shape), kBlockThreads * kScatterBatch));
  }

  void add_atomic(const ScatterStep& step) override {
    const gpu::Bins bins = gpu::choose_bins(step, kBinTuning);
    KernelBuilder kernel = scatter_kernel("indexing/scatter_atomic", step, step.entries());
    kernel.define("batch", kBinTuning.batch);
    kernel.define("bins", kBinTuning.bins);
    kernel.define("hold_all", bins.hold_all);
    kernel.push(step.slice_size());
    kernel.push(bins.copies);
    kernel.push(bins.rounds);
    launch(kernel, bins.groups);
  }

  void add_places(const ScatterStep& step, const View& places) override {
    KernelBuilder kernel("indexing/scatter_places", {places, step.positions}, step.places());
    kernel.define("place", places.dtype);
    kernel.define("position", step.positions.dtype);
    kernel.define("batch", kScatterBatch);
    kernel.push(step.entries());
    kernel.push(step.places());
    kernel.push(step.positions.strides[0]);
    launch(kernel, ceil_div(step.entries(), kBlockThreads * kScatterBatch));
  }

  void add_sort(const gpu::PairSort& sort) override { add_pair_sort(plan_, sort); }

  void add_runs(const ScatterStep& step, const View* order, const ScatterStep* carried) override {
    const std::int64_t chunks = ceil_div(step.entries(), gpu::kRunChunk);
    KernelBuilder kernel = scatter_kernel("indexing/scatter_runs", step, chunks);
    kernel.add_buffer(slot_of(order));
    kernel.add_buffer(slot_of(carried != nullptr ? &carried->positions : nullptr));
    kernel.add_buffer(slot_of(carried != nullptr ? &carried->values : nullptr));
    kernel.define("chunk", gpu::kRunChunk);
    kernel.define("has_order", order != nullptr);
    launch(kernel, ceil_div(chunks * step.slice_size(), kBlockThreads));
  }

 private:
  void launch(KernelBuilder& kernel, std::int64_t blocks) {
    plan_.steps.push_back({kernel.finish({blocks}, {kBlockThreads})});
  }

  Plan& plan_;
};

}  // namespace

void add_steps(Plan& plan, const Scatter& scatter, const Views& operands) {
  ScatterCalls kernels(plan);
  gpu::add_scatter(plan, scatter, operands, kernels);
}

}  // namespace nk::cuda
