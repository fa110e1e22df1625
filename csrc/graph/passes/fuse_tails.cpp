#include <algorithm>
#include <limits>

#include "core/dtype_visit.h"
#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"
#include "graph/passes/reindex.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How far apart a product and its map may stand, which keeps long traces linear.
constexpr std::size_t kTailLookBack = 48;
// The tail runs on each matrix of a batch by itself, so smaller ones are better left to one map.
constexpr std::int64_t kLeastTailRows = 16;
// On the CPU it runs along rows, which a map could join into longer ones.
constexpr std::int64_t kLeastTailColumns = 64;
// With more, the tail would take the registers that a GPU needs for the sums.
constexpr std::size_t kMostTailSteps = 96;

// cuBLASLt runs no program of ours, and beats our own kernels past this many rows.
constexpr std::int64_t kMostRowsOnCuda = 4;
constexpr std::int64_t kMostQuantizedRowsOnCuda = 128;

// The scale and the zero point of an int8 b, which are a product's last inputs.
std::span<const View> quantization_of(const Node& product) {
  return std::span(product.inputs).last(product.inputs[1].dtype == DType::int8 ? 2 : 0);
}

bool has_bias(const Node& product) {
  return product.inputs.size() - quantization_of(product).size() > 2;
}

bool can_take_tail(const Node& product, const Setting& setting) {
  const View& y = product.outputs[0];
  if (!std::holds_alternative<Gemm>(product.kind) || !is_float(y.dtype)) return false;
  const bool is_quantized = !quantization_of(product).empty();
  if (is_quantized && setting.is_cpu()) return false;
  const std::int64_t most_rows = is_quantized ? kMostQuantizedRowsOnCuda : kMostRowsOnCuda;
  if (setting.device == DeviceKind::cuda && y.size() > most_rows * y.shape.back()) return false;
  const std::size_t rows = y.shape.size() - 2;
  const std::size_t columns = fastest_axis(y).value_or(rows + 1);
  if (columns < rows) return false;
  const std::int64_t height = y.shape[columns == rows ? rows + 1 : rows];
  return (height >= kLeastTailRows || y.size() == height * y.shape[columns]) &&
         (!setting.is_cpu() || (y.shape[columns] >= kLeastTailColumns && height > 1));
}

// What the product does to its sums, as a map.
Node epilogue_of(const Node& product, const View& sums) {
  const Gemm& gemm = std::get<Gemm>(product.kind);
  const View& y = product.outputs[0];
  Program program;
  std::vector<View> inputs;
  const auto load = [&](const View& view) {
    inputs.push_back(view);
    return program.cast(program.input(inputs.size() - 1, view.dtype), sums.dtype);
  };
  const auto scaled = [&](ValueId value, std::size_t slot) {
    if (product.scalars[slot] == ScalarSource::of(float_bits(sums.dtype, 1))) return value;
    return program.apply(ScalarOp::multiply, value, program.scalar(slot, sums.dtype));
  };
  ValueId value = load(sums);
  if (has_bias(product)) value = program.apply(ScalarOp::add, value, load(product.inputs[2]));
  if (gemm.activation == Activation::relu)
    value = program.apply(ScalarOp::maximum, value, program.constant({}, sums.dtype));
  if (gemm.activation == Activation::sigmoid) value = program.apply(ScalarOp::sigmoid, value);
  value = scaled(value, 0);
  if (gemm.accumulate) value = program.apply(ScalarOp::add, value, scaled(load(y), 1));
  program.outputs.push_back(program.cast(value, y.dtype));
  return {Map{std::move(program)}, {y}, std::move(inputs), product.scalars};
}

// One node for a product and a map over its indices.
std::optional<Node> with_tail(const Node& product, const Node& map, bool stores_product,
                              const Setting& setting) {
  const View& y = product.outputs[0];
  // Stands for the tail's first input, which lies in no block.
  const View sums{std::numeric_limits<BlockId>::max(), 0, compute_dtype(y.dtype), y.shape,
                  y.strides};
  const Node epilogue = epilogue_of(product, sums);
  Splicer splicer;
  splicer.inputs.push_back(sums);
  std::vector<View> outputs = map.outputs;
  for (const ValueId value : element_program(map)->outputs)
    splicer.program.outputs.push_back(splicer.splice(map, value, &epilogue));
  const auto is_product = [&](const View& view) { return is_same_view(view, y); };
  if (stores_product && std::ranges::none_of(outputs, is_product)) {
    splicer.program.outputs.push_back(
        splicer.splice(epilogue, element_program(epilogue)->outputs[0]));
    outputs.push_back(y);
  }
  Node fused{FusedGemm{std::move(splicer.program)},
             std::move(outputs),
             {product.inputs[0], product.inputs[1]},
             std::move(splicer.scalars)};
  fused.inputs.insert(fused.inputs.end(), splicer.inputs.begin() + 1, splicer.inputs.end());
  const std::span<const View> quantization = quantization_of(product);
  fused.inputs.insert(fused.inputs.end(), quantization.begin(), quantization.end());

  bool fits = fused.inputs.size() + fused.outputs.size() <= setting.most_operands &&
              (setting.is_cpu() ||
               std::get<FusedGemm>(fused.kind).tail.instructions.size() <= kMostTailSteps) &&
              !setting.writes_to(fused, fused.inputs[0]) &&
              !setting.writes_to(fused, fused.inputs[1]);
  for_each_operand(map, [&](const View& view) {
    fits = fits && !is_complex(view.dtype) && !runs_across(view, y) &&
           (is_product(view) || !setting.may_share(view, y));
  });
  for (const View& input : std::span(product.inputs).subspan(2))
    fits = fits && !setting.writes_to(map, input);
  return fits ? std::optional(std::move(fused)) : std::nullopt;
}

class TailFuser {
 public:
  TailFuser(Graph& graph, const Setting& setting)
      : nodes_(graph.nodes), setting_(setting), uses_(block_uses(graph)), is_gone_(nodes_.size()) {}

  void fuse() && {
    for (std::size_t later = 0; later < nodes_.size(); ++later) {
      if (!is_movable_map(nodes_[later])) continue;
      for (std::size_t earlier = later; earlier-- > later - std::min(later, kTailLookBack);) {
        if (!is_gone_[earlier] && can_take_tail(nodes_[earlier], setting_) && join(earlier, later))
          break;
      }
    }
    filter_nodes(nodes_, [&](std::size_t i) { return !is_gone_[i]; });
  }

 private:
  // Whether the node at `moving` may pass all those between the two.
  bool can_pass(std::size_t moving, std::size_t earlier, std::size_t later) const {
    for (std::size_t i = earlier + 1; i < later; ++i) {
      if (!is_gone_[i] &&
          (may_fault(nodes_[i].kind) || setting_.must_keep_order(nodes_[moving], nodes_[i]))) {
        return false;
      }
    }
    return true;
  }

  bool join(std::size_t earlier, std::size_t later) {
    const Node& product = nodes_[earlier];
    const View& y = product.outputs[0];
    const std::vector<View>& inputs = nodes_[later].inputs;
    const auto read = std::ranges::find_if(
        inputs, [&](const View& view) { return view.block == y.block && view.offset == y.offset; });
    if (read == inputs.end()) return false;
    const bool sinks = can_pass(earlier, earlier, later);
    if (!sinks && !can_pass(later, earlier, later)) return false;
    const std::optional<Node> map = reindex(nodes_[later], *read, y);
    if (!map) return false;
    // A node that stays between the two may read the product, but then not what the map writes.
    const BlockUse& use = uses_[y.block];
    std::optional<Node> fused =
        with_tail(product, *map, use.escapes || use.last_read > later || !sinks, setting_);
    if (!fused) return false;
    // A product that sinks reads its inputs later than it did.
    for (const View& input : fused->inputs)
      uses_[input.block].last_read = std::max(uses_[input.block].last_read, later);
    nodes_[sinks ? later : earlier] = *std::move(fused);
    is_gone_[sinks ? earlier : later] = true;
    return true;
  }

  std::vector<Node>& nodes_;
  const Setting& setting_;
  std::vector<BlockUse> uses_;
  std::vector<bool> is_gone_;
};

}  // namespace

void fuse_tails(Graph& graph, const Setting& setting) {
  const auto is_product = [&](const Node& node) { return can_take_tail(node, setting); };
  if (std::ranges::any_of(graph.nodes, is_product)) TailFuser(graph, setting).fuse();
}

}  // namespace nk::graph
