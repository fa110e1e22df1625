#include "backends/gpu/scatter.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/sorting/sort.h"
#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/program_text.h"

namespace nk::wgpu {
namespace {

using gpu::ScatterStep;

// The items that a thread loads before it uses any.
constexpr std::int64_t kScatterBatch = 4;
// Twice the bins would pass the 16 KiB of workgroup memory that every adapter has.
constexpr gpu::BinTuning kBinTuning{
    .threads = kWorkgroupSize, .batch = kScatterBatch, .bins = 1024};

// The library's function, or nothing for an assignment.
std::string combining_function(const ScatterStep& step) {
  const DType dtype = step.output.dtype;
  switch (step.combine) {
    case Scatter::Combine::add: return function_for(ScalarOp::add, dtype);
    case Scatter::Combine::multiply: return function_for(ScalarOp::multiply, dtype);
    case Scatter::Combine::max: return function_for(ScalarOp::maximum, dtype);
    case Scatter::Combine::min: return function_for(ScalarOp::minimum, dtype);
    default: return {};
  }
}

void declare_positions(Shader& shader, const ScatterStep& step) {
  shader.read("positions", step.positions);
  shader.parameter("position_step", step.positions.strides[0]);
  shader.parameter("entries", step.entries());
  shader.parameter("places", step.places());
  shader.include("indexing/positions.wgsl",
                 {{"wide", digits(itemsize(step.positions.dtype) == 8)}});
}

// Includes kernels_wgsl/indexing/scatter.wgsl, and then `file`. The caller binds the output.
void include_scatter(Shader& shader, std::string_view file, const ScatterStep& step,
                     std::int64_t chunks, Substitutions values) {
  const View& output = step.output;
  const std::size_t rank = step.slice_rank();
  declare_positions(shader, step);
  shader.read("values", step.values);
  shader.parameter("value_step", step.values.strides.back());

  const auto [shape, entry_strides, member_strides] = step.items(chunks);
  Axes items(shader, "items", shape, 0, shape.size());
  items.locate("entry", gpu::reshaped(output, shape, entry_strides));
  items.locate("member", gpu::reshaped(output, shape, member_strides));
  Axes slices(shader, "slices", output.shape, 0, rank);
  slices.locate("output", output);
  slices.locate("values", step.values);
  Axes(shader, "indexed", output.shape, rank, output.shape.size()).locate("output", output);

  values.insert({{"Bits", bits_type(output.dtype)},
                 {"dtype", text(output.dtype)},
                 {"size", digits(itemsize(output.dtype))},
                 {"has_slices", digits(shape.size() > 1)},
                 {"assigns", digits(step.combine == Scatter::Combine::assign)},
                 {"function", combining_function(step)}});
  shader.include("indexing/scatter.wgsl", values);
  shader.include(file, values);
}

class ScatterShaders final : public gpu::ScatterKernels {
 public:
  explicit ScatterShaders(Plan& plan) : plan_(plan) {}

  void add_direct(const ScatterStep& step, const View* winners) override {
    const bool is_narrow = itemsize(step.output.dtype) < 4;
    Shader shader(plan_);
    std::string words;
    if (is_narrow) {
      words = shader.write_atomically("output", step.output);
    } else {
      shader.write("output", step.output);
    }
    if (winners != nullptr) shader.read("winners", *winners);
    shader.report_faults();
    include_scatter(shader, "indexing/scatter_direct.wgsl", step, step.entries(),
                    {{"words", words},
                     {"narrow", digits(is_narrow)},
                     {"has_winners", digits(winners != nullptr)},
                     {"batch", digits(kScatterBatch)}});
    shader.dispatch(ceil_div(element_count(step.values.shape), kWorkgroupSize * kScatterBatch));
  }

  void add_atomic(const ScatterStep& step) override {
    const gpu::Bins bins = gpu::choose_bins(step, kBinTuning);
    const std::uint32_t sign = is_signed(step.output.dtype) ? 1U << 31 : 0;
    Shader shader(plan_);
    const std::string words = shader.write_atomically("output", step.output);
    shader.report_faults();
    shader.parameter("copies", bins.copies);
    shader.parameter("rounds", bins.rounds);
    shader.parameter("flip", step.combine == Scatter::Combine::min ? ~sign : sign);
    include_scatter(shader, "indexing/scatter_atomic.wgsl", step, step.entries(),
                    {{"words", words},
                     {"sums", digits(step.combine == Scatter::Combine::add)},
                     {"pairs", digits(itemsize(step.output.dtype) == 8)},
                     {"batch", digits(kBinTuning.batch)},
                     {"bins", digits(kBinTuning.bins)},
                     {"hold_all", digits(bins.hold_all)}});
    shader.dispatch(bins.groups);
  }

  void add_places(const ScatterStep& step, const View& places) override {
    Shader shader(plan_);
    static_assert(gpu::kRunChunk % kScatterBatch == 0, "the last lanes must have room");
    shader.write("places", places, kScatterBatch);
    shader.report_faults();
    declare_positions(shader, step);
    shader.include("indexing/scatter_places.wgsl", {{"lanes", digits(kScatterBatch)}});
    shader.dispatch(ceil_div(step.entries(), kWorkgroupSize * kScatterBatch));
  }

  void add_sort(const gpu::PairSort& sort) override { add_pair_sort(plan_, sort); }

  void add_runs(const ScatterStep& step, const View* order, const ScatterStep* carried) override {
    const std::int64_t chunks = ceil_div(step.entries(), gpu::kRunChunk);
    Shader shader(plan_);
    shader.write("output", step.output);
    if (order != nullptr) shader.read("order", *order);
    if (carried != nullptr) {
      shader.write("carried_places", carried->positions);
      shader.write("carried_values", carried->values);
    }
    include_scatter(shader, "indexing/scatter_runs.wgsl", step, chunks,
                    {{"chunk", digits(gpu::kRunChunk)},
                     {"has_order", digits(order != nullptr)},
                     {"carries", digits(carried != nullptr)}});
    shader.dispatch(ceil_div(chunks * step.slice_size(), kWorkgroupSize));
  }

 private:
  Plan& plan_;
};

}  // namespace

void add_steps(Plan& plan, const Scatter& scatter, const Views& operands) {
  ScatterShaders kernels(plan);
  gpu::add_scatter(plan, scatter, operands, kernels);
}

}  // namespace nk::wgpu
