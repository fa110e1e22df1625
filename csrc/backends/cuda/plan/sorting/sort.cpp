#include "backends/cuda/plan/sorting/sort.h"
#include "backends/cuda/plan/kernel_builder.h"
#include "core/dtype_visit.h"

namespace nk::cuda {
namespace {

// What a kernel may declare without asking for more.
constexpr std::int64_t kSortSharedBytes = 48 << 10;
constexpr std::int64_t kSortBlocksPerProcessor = 30;

class SortCalls final : public gpu::SortKernels {
 public:
  explicit SortCalls(Plan& plan) : plan_(plan) {}

  void add_network(const gpu::NetworkSort& sort) override {
    const std::size_t last = sort.input.shape.size() - 1;
    const auto& candidates = sort.candidates;
    KernelBuilder kernel(
        "sorting/sort_network", {sort.output(), sort.indices.value_or(sort.output()), sort.input},
        candidates ? candidates->records.size() + candidates->positions.size() : 0);
    kernel.add_buffer(candidates ? std::optional(candidates->positions.slot) : std::nullopt);
    kernel.add_buffer(candidates ? std::optional(candidates->records.slot) : std::nullopt);
    kernel.define("rank", last);
    kernel.define("entry_words", sort.entry_words);
    kernel.define("keys_only", sort.keys_only());
    kernel.define("held_bits", sort.held_bits);
    kernel.define("gives_values", sort.values.has_value());
    kernel.define("gives_indices", sort.indices.has_value());
    kernel.define("has_candidates", candidates.has_value());
    push_order(kernel, sort.order, sort.input);
    kernel.push(sort.row_count());
    kernel.push(sort.input.shape[last]);
    kernel.push(sort.row_bits);
    kernel.push(sort.side_by_side ? 1 : 0);
    kernel.push(sort.first);
    kernel.push(sort.output().shape[last]);
    kernel.push(candidates ? candidates->records.shape[1] : 0);
    kernel.push_strides(last);
    kernel.push_axes(0, last);
    launch(kernel, sort.blocks());
  }

  void add_count(const gpu::RadixCount& count) override {
    KernelBuilder kernel("sorting/radix_count", {count.counts, count.keys.input});
    push_parts(kernel, count.keys);
    kernel.push(count.byte);
    launch(kernel, count.keys.blocks());
  }

  void add_move(const gpu::RadixMove& move) override {
    const View& output = move.output();
    KernelBuilder kernel("sorting/radix_move", {output, move.indices.value_or(output), move.counts,
                                                move.origins.value_or(output), move.keys.input});
    kernel.define("held", move.held);
    kernel.define("gives_values", move.values.has_value());
    kernel.define("gives_indices", move.indices.has_value());
    kernel.define("written_index", move.indices ? move.indices->dtype : DType::uint32);
    kernel.define("has_origins", move.origins.has_value());
    push_parts(kernel, move.keys);
    kernel.push(move.byte);
    kernel.push(move.first);
    kernel.push(output.shape[1]);
    kernel.push_strides(0);
    launch(kernel, move.keys.blocks());
  }

  void add_select(const gpu::SelectStep& step) override {
    const auto& [positions, records] = step.candidates;
    KernelBuilder kernel("sorting/radix_select", {positions, records, step.keys.input});
    kernel.define("entry_words", itemsize(step.keys.input.dtype) == 8 ? 3 : 2);
    push_parts(kernel, step.keys);
    for (const std::int64_t value : {step.step, step.previous_byte, step.byte, step.first_rank,
                                     step.last_rank, positions.shape[1], records.shape[1]}) {
      kernel.push(value);
    }
    launch(kernel, step.keys.blocks());
  }

 private:
  static void push_order(KernelBuilder& kernel, const gpu::SortOrder& order, const View& input) {
    kernel.define("bits", input.dtype);
    kernel.define("is_float", is_float(order.dtype));
    kernel.define("infinity", is_float(order.dtype) ? infinity_bits(order.dtype) : 0);
    kernel.define("is_bool", order.dtype == DType::bool_);
    kernel.push(is_signed(order.dtype) ? 1 : 0);
    kernel.push(order.descending ? 1 : 0);
  }

  static void push_parts(KernelBuilder& kernel, const gpu::KeyParts& keys) {
    push_order(kernel, keys.order, keys.input);
    kernel.define("counters", keys.counters);
    kernel.push(keys.input.strides[0]);
    kernel.push(keys.input.shape[1]);
    kernel.push(keys.parts());
    kernel.push(keys.part_length);
  }

  void launch(KernelBuilder& kernel, std::int64_t blocks) {
    kernel.define("threads", gpu::kSortThreads);
    plan_.steps.push_back({kernel.finish({blocks}, {gpu::kSortThreads})});
  }

  Plan& plan_;
};

gpu::SortTuning sort_tuning(const Plan& plan) {
  // The kernel moves one tile. Neighbouring tiles then run at once, and fill each other's cache
  // lines.
  return {.shared_bytes = kSortSharedBytes,
          .blocks = kSortBlocksPerProcessor * plan.target.processors,
          .move_held = 20,
          .indexed_move_held = 18,
          .move_tiles = 1};
}

}  // namespace

void add_steps(Plan& plan, const Sort& sort, const Views& operands) {
  SortCalls kernels(plan);
  gpu::add_sort(plan, sort, operands, sort_tuning(plan), kernels);
}

void add_pair_sort(Plan& plan, const gpu::PairSort& sort) {
  SortCalls kernels(plan);
  gpu::add_pair_sort(plan, sort, sort_tuning(plan), kernels);
}

}  // namespace nk::cuda
