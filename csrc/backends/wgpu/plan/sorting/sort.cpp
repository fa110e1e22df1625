#include <algorithm>

#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/sorting/sort.h"
#include "backends/wgpu/shader/axes.h"
#include "core/dtype_visit.h"

namespace nk::wgpu {
namespace {

// More would leave room for too few workgroups on each processor.
constexpr std::int64_t kMostSortSharedBytes = 48 << 10;
// WebGPU does not tell how many processors a card has.
constexpr std::int64_t kSortWorkgroups = 4096;
// A CPU has few processors, and compiles large tiles for seconds. Every adapter has these bytes.
constexpr gpu::SortTuning kSoftwareSortTuning{.shared_bytes = 16 << 10,
                                              .blocks = 16,
                                              .move_held = 16,
                                              .indexed_move_held = 16,
                                              .move_tiles = 8};

class SortShaders final : public gpu::SortKernels {
 public:
  explicit SortShaders(Plan& plan) : plan_(plan) {}

  void add_network(const gpu::NetworkSort& sort) override {
    const std::size_t last = sort.input.shape.size() - 1;
    Shader shader(plan_);
    Axes rows(shader, "rows", sort.input.shape, 0, last);
    const auto locate = [&](const std::string& name, const View& view) {
      rows.locate(name, view);
      shader.parameter(name + "_stride", view.strides[last]);
    };
    shader.read("input", sort.input);
    locate("input", sort.input);
    for (const auto& [name, view] : {std::pair("values", sort.values), {"indices", sort.indices}}) {
      if (!view) continue;
      shader.write(name, *view);
      locate(name, *view);
    }
    if (sort.candidates) {
      shader.read("positions", sort.candidates->positions);
      shader.read("records", sort.candidates->records);
      declare_records(shader, sort.candidates->records);
    }
    declare_order(shader, sort.order);
    declare_entry(shader, sort.entry_words);
    shader.parameter("length", sort.input.shape[last]);
    shader.parameter("row_bits", sort.row_bits);
    shader.parameter("side_by_side", sort.side_by_side ? 1 : 0);
    shader.parameter("first", sort.first);
    shader.parameter("count", sort.output().shape[last]);
    shader.include("sorting/sort_network.wgsl",
                   {{"held_bits", digits(sort.held_bits)},
                    {"held", digits(1 << sort.held_bits)},
                    {"pairs", digits(1 << (sort.held_bits - 1))},
                    {"keys_only", digits(sort.keys_only())},
                    {"gives_values", digits(sort.values.has_value())},
                    {"gives_indices", digits(sort.indices.has_value())},
                    {"has_candidates", digits(sort.candidates.has_value())}});
    shader.dispatch(sort.blocks());
  }

  void add_count(const gpu::RadixCount& count) override {
    Shader shader(plan_);
    declare_parts(shader, count.keys, 1, false);
    shader.write("counts", count.counts);
    shader.parameter("byte", count.byte);
    shader.include("sorting/radix_count.wgsl");
    shader.dispatch(count.keys.blocks());
  }

  void add_move(const gpu::RadixMove& move) override {
    Shader shader(plan_);
    const bool subgroups = shader.features().subgroups;
    declare_parts(shader, move.keys, 1, subgroups);
    shader.read("counts", move.counts);
    if (move.origins) shader.read("origins", *move.origins);
    for (const auto& [name, view] : {std::pair("values", move.values), {"indices", move.indices}}) {
      if (!view) continue;
      shader.write(name, *view);
      shader.parameter(text(name, "_row_stride"), view->strides[0]);
    }
    shader.parameter("byte", move.byte);
    shader.parameter("first", move.first);
    shader.parameter("count", move.output().shape[1]);
    shader.include("sorting/radix_move.wgsl",
                   {{"held", digits(move.held)},
                    {"subgroups", digits(subgroups)},
                    {"gives_values", digits(move.values.has_value())},
                    {"gives_indices", digits(move.indices.has_value())},
                    {"wide_indices", digits(move.indices && move.indices->dtype == DType::int64)},
                    {"has_origins", digits(move.origins.has_value())}});
    shader.dispatch(move.keys.blocks());
  }

  void add_select(const gpu::SelectStep& step) override {
    Shader shader(plan_);
    declare_parts(shader, step.keys, 2, shader.features().subgroups);
    const std::int64_t entry_words = itemsize(step.keys.input.dtype) == 8 ? 3 : 2;
    declare_entry(shader, entry_words);
    shader.write("positions", step.candidates.positions);
    shader.tally("records", step.candidates.records);
    declare_records(shader, step.candidates.records);
    shader.parameter("capacity", step.candidates.positions.shape[1]);
    shader.parameter("step", step.step);
    shader.parameter("previous_byte", step.previous_byte);
    shader.parameter("byte", step.byte);
    shader.parameter("rank0", step.first_rank);
    shader.parameter("rank1", step.last_rank);
    shader.include("sorting/radix_select.wgsl", {{"words", digits(entry_words)}});
    shader.dispatch(step.keys.blocks());
  }

 private:
  static void declare_order(Shader& shader, const gpu::SortOrder& order) {
    const std::int64_t size = itemsize(order.dtype);
    const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
    const std::uint64_t flip =
        (is_signed(order.dtype) ? sign : 0) ^ (order.descending ? sign | (sign - 1) : 0);
    shader.constant("flip", ScalarBits::of(flip));
    shader.include(size == 8 ? "sorting/order_pairs.wgsl" : "sorting/order.wgsl",
                   {{"size", digits(size)},
                    {"is_float", digits(is_float(order.dtype))},
                    {"infinity", text(is_float(order.dtype) ? infinity_bits(order.dtype) : 0)},
                    {"is_bool", digits(order.dtype == DType::bool_)}});
  }

  static void declare_entry(Shader& shader, std::int64_t words) {
    shader.include("sorting/entry.wgsl", {{"one_word", digits(words == 1)},
                                          {"two_words", digits(words == 2)},
                                          {"three_words", digits(words == 3)}});
  }

  static void declare_records(Shader& shader, const View& records) {
    shader.parameter("record_words", records.shape[1]);
    shader.include("sorting/record.wgsl");
  }

  static void declare_parts(Shader& shader, const gpu::KeyParts& keys, std::int64_t histograms,
                            bool subgroups) {
    declare_order(shader, keys.order);
    shader.read("input", keys.input);
    shader.parameter("row_stride", keys.input.strides[0]);
    shader.parameter("length", keys.input.shape[1]);
    shader.parameter("parts", keys.parts());
    shader.parameter("part_length", keys.part_length);
    shader.include("teams/invocation.wgsl", {{"subgroups", digits(subgroups)}});
    shader.include("sorting/digits.wgsl", {{"counters", digits(keys.counters)},
                                           {"histograms", digits(histograms)},
                                           {"subgroups", digits(subgroups)}});
  }

  Plan& plan_;
};

gpu::SortTuning sort_tuning(const Plan& plan) {
  const Context& context = plan.runtime.context;
  if (context.adapter().info.is_software) return kSoftwareSortTuning;
  // With 14 words for each thread a move stays within 24 KiB, past which it is much slower on
  // NVIDIA.
  return {.shared_bytes = std::min<std::int64_t>(context.limits().maxComputeWorkgroupStorageSize,
                                                 kMostSortSharedBytes),
          .blocks = kSortWorkgroups,
          .move_held = 14,
          .indexed_move_held = 16,
          .move_tiles = 8};
}

}  // namespace

void add_steps(Plan& plan, const Sort& sort, const Views& operands) {
  SortShaders kernels(plan);
  gpu::add_sort(plan, sort, operands, sort_tuning(plan), kernels);
}

void add_pair_sort(Plan& plan, const gpu::PairSort& sort) {
  SortShaders kernels(plan);
  gpu::add_pair_sort(plan, sort, sort_tuning(plan), kernels);
}

}  // namespace nk::wgpu
