#include <algorithm>
#include <cmath>
#include <optional>

#include "core/dtype_visit.h"
#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

using Kind = Instruction::Kind;

constexpr std::size_t kChannelAxis = 1;
// How far apart a product and the map after it may stand.
constexpr std::size_t kLookAhead = 48;

// The activation of a float32 or float64 product or convolution whose epilogue is still open.
// 16-bit floats are left alone, since each operation on them rounds.
Activation* open_activation(Node& node) {
  Activation* activation = nullptr;
  if (auto* gemm = std::get_if<Gemm>(&node.kind)) activation = &gemm->activation;
  if (auto* conv = std::get_if<Convolution>(&node.kind);
      conv != nullptr && conv->pass == Convolution::Pass::forward) {
    activation = &conv->activation;
  }
  const DType dtype = node.outputs[0].dtype;
  if (activation == nullptr || *activation != Activation::none || reads_output(node.kind) ||
      !is_float(dtype) || dtype != compute_dtype(dtype))
    return nullptr;
  return node.scalars[0] == ScalarSource::of(float_bits(dtype, 1)) ? activation : nullptr;
}

// A map of one output that reads a product's result, y, element for element.
class Follower {
 public:
  Follower(const Node& map, const View& y) : map_(map), y_(y), program_(*element_program(map)) {}

  std::optional<Activation> activation() const {
    if (root().kind != Kind::apply || !reads_y(root().args[0])) return std::nullopt;
    if (applies(ScalarOp::sigmoid)) return Activation::sigmoid;
    if (applies(ScalarOp::maximum) && constant_value(map_, root().args[1]) == 0)
      return Activation::relu;
    return std::nullopt;
  }

  // The other operand of y + bias, if it varies only along `axis`.
  std::optional<View> bias(std::size_t axis) const {
    if (!applies(ScalarOp::add) || reads_y(root().args[0]) == reads_y(root().args[1]))
      return std::nullopt;
    const Instruction& other = program_.instructions[root().args[reads_y(root().args[0]) ? 1 : 0]];
    if (other.kind != Kind::input || !varies_only_along(map_.inputs[other.args[0]], axis))
      return std::nullopt;
    return map_.inputs[other.args[0]];
  }

  // The constant of y * constant. A library would skip the product for 0, and lose its NaNs.
  std::optional<double> factor() const {
    if (!applies(ScalarOp::multiply) || reads_y(root().args[0]) == reads_y(root().args[1]))
      return std::nullopt;
    const std::optional<double> value =
        constant_value(map_, root().args[reads_y(root().args[0]) ? 1 : 0]);
    return value && std::isnormal(static_cast<float>(*value)) ? value : std::nullopt;
  }

  // 1 for output += y, and -1 for output -= y.
  std::optional<double> sign_in_sum() const {
    const bool adds = applies(ScalarOp::add);
    if (!adds && !applies(ScalarOp::subtract)) return std::nullopt;
    const std::size_t ours = adds && reads_y(root().args[0]) ? 0 : 1;
    const Instruction& other = program_.instructions[root().args[1 - ours]];
    if (!reads_y(root().args[ours]) || other.kind != Kind::input ||
        !is_same_view(map_.inputs[other.args[0]], map_.outputs[0]) ||
        map_.outputs[0].block == y_.block) {
      return std::nullopt;
    }
    return adds ? 1 : -1;
  }

  // If the map is gain * y + offset, with both constant for each channel: the program of gain * y.
  std::optional<Program> linear_part(const Graph& graph) const {
    const bool is_constant = std::ranges::all_of(map_.inputs, [&](const View& input) {
      return is_same_view(input, y_) || (graph.blocks[input.block].role == Block::Role::constant &&
                                         varies_only_along(input, kChannelAxis));
    });
    if (!is_constant || !std::ranges::all_of(map_.scalars, &ScalarSource::is_constant))
      return std::nullopt;

    Program linear = program_;
    std::vector<bool> depends;
    for (Instruction& instruction : linear.instructions) {
      int count = 0;
      for (int i = 0; i < value_arg_count(instruction); ++i)
        count += depends[instruction.args[i]] ? 1 : 0;
      depends.push_back(count > 0 || reads_y(static_cast<ValueId>(depends.size())));
      if (count == 0) continue;
      if (count > 1 || instruction.kind != Kind::apply) return std::nullopt;
      const bool is_first = depends[instruction.args[0]];
      if (instruction.op == ScalarOp::add || (instruction.op == ScalarOp::subtract && is_first)) {
        // Drops the constant term. The maximum of a value and itself is that value.
        const ValueId kept = instruction.args[is_first ? 0 : 1];
        instruction = {Kind::apply, instruction.dtype, ScalarOp::maximum, {kept, kept}};
      } else if (instruction.op != ScalarOp::multiply &&
                 !(instruction.op == ScalarOp::divide && is_first)) {
        return std::nullopt;
      }
    }
    return depends[linear.outputs[0]] ? std::optional(linear) : std::nullopt;
  }

  // The map over other operands: `replacement` in place of y, and the constants along its first
  // axis.
  Node over(Program program, const View& replacement, const View& output) const {
    Node node{Map{std::move(program)}, {output}, map_.inputs, map_.scalars};
    for (View& input : node.inputs) {
      if (is_same_view(input, y_)) {
        input = replacement;
        continue;
      }
      const std::int64_t step = input.strides[kChannelAxis];
      input.shape = output.shape;
      input.strides = Dims(output.shape.size(), 0);
      input.strides[0] = step;
    }
    return node;
  }

 private:
  static bool varies_only_along(const View& view, std::size_t axis) {
    for (std::size_t other = 0; other < view.shape.size(); ++other) {
      if (other != axis && view.shape[other] > 1 && view.strides[other] != 0) return false;
    }
    return true;
  }
  const Instruction& root() const { return program_.instructions[program_.outputs[0]]; }
  bool applies(ScalarOp op) const { return root().kind == Kind::apply && root().op == op; }
  bool reads_y(ValueId value) const {
    const Instruction& instruction = program_.instructions[value];
    return instruction.kind == Kind::input && is_same_view(map_.inputs[instruction.args[0]], y_);
  }

  const Node& map_;
  View y_;
  const Program& program_;
};

// A new constant with the shape and memory order of `like`.
View add_constant(Graph& graph, const View& like) {
  const BlockId block = graph.add_temporary(like.size() * itemsize(like.dtype));
  graph.blocks[block].role = Block::Role::constant;
  return {block, 0, like.dtype, like.shape,
          dense_strides(like.shape, memory_order(like.shape, like.strides))};
}

bool fold_into_filters(Plan& plan, Node& conv, const Node& map) {
  Graph& graph = plan.graph;
  const Follower follower(map, conv.outputs[0]);
  const auto is_constant = [&](const View& v) {
    return graph.blocks[v.block].role == Block::Role::constant;
  };
  if (!std::all_of(conv.inputs.begin() + 1, conv.inputs.end(), is_constant)) return false;
  const std::optional<Program> linear = follower.linear_part(graph);
  if (!linear) return false;

  const View filters = conv.inputs[1];
  if (conv.inputs.size() == 2) {
    conv.inputs.push_back(add_constant(graph, {0, 0, filters.dtype, {filters.shape[0]}, {1}}));
    Program zero;
    zero.outputs.push_back(zero.scalar(0, filters.dtype));
    plan.setup.push_back({Map{zero}, {conv.inputs[2]}, {}, {ScalarSource{}}});
  }
  const View bias = conv.inputs[2];
  conv.inputs[1] = add_constant(graph, filters);
  conv.inputs[2] = add_constant(graph, bias);
  plan.setup.push_back(follower.over(*linear, filters, conv.inputs[1]));
  plan.setup.push_back(follower.over(*element_program(map), bias, conv.inputs[2]));
  return true;
}

// Folds a sum in place into beta. Where products take no tail, also folds a factor into alpha.
bool fold_into_scalars(Node& product, const Follower& follower, DeviceKind device) {
  const DType dtype = product.outputs[0].dtype;
  if (product.inputs.size() != 2) return false;
  const std::optional<double> sign = follower.sign_in_sum();
  const std::optional<double> alpha = sign || device != DeviceKind::cuda ? sign : follower.factor();
  if (!alpha) return false;
  product.scalars[0] = ScalarSource::of(float_bits(dtype, *alpha));
  if (sign) product.scalars[1] = ScalarSource::of(float_bits(dtype, 1));
  std::get<Gemm>(product.kind).accumulate = sign.has_value();
  return true;
}

// Makes `product` also do what `map` does to its result.
bool absorb(Plan& plan, Node& product, const Node& map, DeviceKind device) {
  const View& y = product.outputs[0];
  const Follower follower(map, y);
  const bool is_conv = std::holds_alternative<Convolution>(product.kind);
  if (const std::optional<Activation> activation = follower.activation()) {
    *open_activation(product) = *activation;
    return true;
  }
  const std::size_t axis = is_conv ? kChannelAxis : y.shape.size() - 1;
  if (std::optional<View> bias = follower.bias(axis); bias && product.inputs.size() == 2 &&
                                                      bias->block != y.block &&
                                                      !may_overlap(*bias, map.outputs[0])) {
    if (is_conv)
      bias =
          View{bias->block, bias->offset, bias->dtype, {bias->shape[axis]}, {bias->strides[axis]}};
    product.inputs.push_back(*bias);
    return true;
  }
  return is_conv ? fold_into_filters(plan, product, map)
                 : fold_into_scalars(product, follower, device);
}

// The position of the map that is the next to touch the result of the product at `position`, if the
// product can take its place.
std::optional<std::size_t> find_follower(const std::vector<Node>& nodes, std::size_t position) {
  const Node& product = nodes[position];
  for (std::size_t i = position + 1; i < std::min(nodes.size(), position + kLookAhead); ++i) {
    const Node& next = nodes[i];
    if (!conflict(product, next)) continue;
    const View& y = product.outputs[0];
    const bool fits = std::holds_alternative<Map>(next.kind) && next.outputs.size() == 1 &&
                      next.outputs[0].dtype == y.dtype && next.outputs[0].shape == y.shape &&
                      std::ranges::none_of(product.inputs, [&](const View& v) {
                        return may_overlap(v, next.outputs[0]);
                      });
    return fits ? std::optional(i) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void fuse_epilogues(Plan& plan, DeviceKind device) {
  std::vector<Node>& nodes = plan.graph.nodes;
  if (std::ranges::none_of(nodes, open_activation)) return;
  const std::vector<bool> escapes = plan.graph.escaping_blocks();
  std::vector<std::size_t> last_use(escapes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const View& view : nodes[i].inputs) last_use[view.block] = i;
    for (const View& view : nodes[i].outputs) last_use[view.block] = i;
  }

  filter_nodes(nodes, [&](std::size_t i) {
    Node& product = nodes[i];
    const std::optional<std::size_t> next =
        open_activation(product) != nullptr ? find_follower(nodes, i) : std::nullopt;
    if (next) {
      const View y = product.outputs[0];
      const View target = nodes[*next].outputs[0];
      const bool is_last_use =
          is_same_view(y, target) || (!escapes[y.block] && last_use[y.block] == *next);
      if (is_last_use && absorb(plan, product, nodes[*next], device)) {
        // It moves to the map's place, where the sweep meets it again.
        product.outputs[0] = target;
        for (const View& input : product.inputs) {
          if (input.block < last_use.size())
            last_use[input.block] = std::max(last_use[input.block], *next);
        }
        nodes[*next] = std::move(product);
        return false;
      }
    }
    return true;
  });
}

}  // namespace nk::graph
