#include <algorithm>

#include "graph/passes/splicer.h"
#include "ops/graphs/verify.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"

namespace nk {
namespace {

using graph::Node;
using graph::View;
using Kind = Instruction::Kind;

// Far above what one eager operation records, and within what every back end can compile.
constexpr std::size_t kMostInstructions = 128;
constexpr std::size_t kMostInputs = 7;
constexpr std::size_t kMostScalars = 32;

void require_counts(const Node& node, std::size_t fewest_inputs, std::size_t most_inputs,
                    std::optional<std::size_t> scalars = {}) {
  require(node.outputs.size() == 1 && node.inputs.size() >= fewest_inputs &&
              node.inputs.size() <= most_inputs &&
              (scalars ? node.scalars.size() == scalars : node.scalars.size() <= kMostScalars),
          "it cannot have ", node.outputs.size(), " outputs, ", node.inputs.size(), " inputs and ",
          node.scalars.size(), " scalars");
}

void require_shape(const View& view, const Dims& shape) {
  require(view.shape == shape, "an operand has shape ", view.shape, " instead of ", shape);
}

void require_one_shape(const Node& node) {
  for (const View& input : node.inputs) require_shape(input, node.outputs[0].shape);
}

// Gives the dtype.
DType require_one_dtype(const Node& node) {
  const DType dtype = node.outputs[0].dtype;
  for (const View& input : node.inputs)
    require(input.dtype == dtype, "it mixes ", dtype, " and ", input.dtype);
  return dtype;
}

void require_floats(const Node& node) {
  require(is_float(require_one_dtype(node)), "it needs floats");
}

void require_apart(const Node& node, bool in_place) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    require(!may_overlap(footprint(node, i), node.outputs[0]) ||
                (in_place && is_same_view(node.inputs[i], node.outputs[0])),
            "its output overlaps input ", i);
  }
}

std::vector<DType> input_dtypes(const Node& node) {
  std::vector<DType> dtypes;
  dtypes.reserve(node.inputs.size());
  for (const View& input : node.inputs) dtypes.push_back(input.dtype);
  return dtypes;
}

bool is_well_typed(const Program& program, const Instruction& instruction,
                   const std::vector<DType>& inputs, std::size_t scalars, bool has_index) {
  const auto& [kind, dtype, op, args] = instruction;
  const auto arg = [&](int i) { return program.dtype_of(instruction.args[i]); };
  switch (kind) {
    case Kind::input: return args[0] < inputs.size() && inputs[args[0]] == dtype;
    case Kind::scalar: return args[0] < scalars && dtype == compute_dtype(dtype);
    case Kind::index: return has_index && (dtype == DType::uint32 || dtype == DType::uint64);
    case Kind::cast: return arg(0) != dtype;
    case Kind::select:
      return arg(0) == DType::bool_ && arg(1) == dtype && arg(2) == dtype &&
             dtype == compute_dtype(dtype);
    case Kind::apply: break;
  }
  return computes_in(op, arg(0)) && (info(op).arity == 1 || arg(1) == arg(0)) &&
         dtype == (gives_bool(op) ? DType::bool_ : arg(0));
}

// Gives the dtype of its one output.
DType verify_program(const Program& program, const std::vector<DType>& inputs, const Node& node,
                     bool has_index = false) {
  const std::size_t count = program.instructions.size();
  require(count <= kMostInstructions, "its program has more than ", kMostInstructions,
          " instructions");
  for (std::size_t i = 0; i < count; ++i) {
    const Instruction& instruction = program.instructions[i];
    const auto values = std::span(instruction.args).first(graph::value_arg_count(instruction));
    require(std::ranges::all_of(values, [i](ValueId value) { return value < i; }) &&
                is_well_typed(program, instruction, inputs, node.scalars.size(), has_index),
            "instruction ", i, " has operands that do not exist, or of the wrong dtype");
  }
  require(program.outputs.size() == 1 && program.outputs[0] < count,
          "its program must give one value");
  return program.dtype_of(program.outputs[0]);
}

void require_output_dtype(const Node& node, DType dtype) {
  require(node.outputs[0].dtype == dtype, "it gives ", dtype, ", but its output is ",
          node.outputs[0].dtype);
}

void verify_kind(const Map& map, const Node& node) {
  require_counts(node, 0, kMostInputs);
  require_one_shape(node);
  require_apart(node, true);
  require_output_dtype(node, verify_program(map.program, input_dtypes(node), node,
                                            node.outputs[0].shape.size() == 1));
}

void verify_kind(const Random& random, const Node& node) {
  require_counts(node, 0, kMostInputs);
  require_one_shape(node);
  require_apart(node, true);
  require(node.scalars.size() >= Random::kStateScalars && std::has_single_bit(random.words) &&
              random.words <= 4 && random.positions == contiguous_strides(node.outputs[0].shape),
          "its random stream is malformed");
  std::vector<DType> inputs = input_dtypes(node);
  inputs.resize(inputs.size() + random.words, DType::uint32);
  require_output_dtype(node, verify_program(random.program, inputs, node));
}

void verify_kind(const Reduce& reduce, const Node& node) {
  require_counts(node, 1, kMostInputs);
  const Dims& shape = node.inputs[0].shape;
  for (const View& input : node.inputs) require_shape(input, shape);
  require_shape(
      node.outputs[0],
      {shape.begin(), shape.begin() + std::min(shape.size(), node.outputs[0].shape.size())});
  require_apart(node, false);
  const DType accumulator = verify_program(reduce.element, input_dtypes(node), node);
  const bool takes_bool = reduce.reduction == Reduction::max || reduce.reduction == Reduction::min;
  require(accumulator == compute_dtype(accumulator) && (accumulator != DType::bool_ || takes_bool),
          "it cannot reduce ", accumulator);
  const bool is_position = gives_position(reduce.reduction);
  require(!is_position || reduce.finish == Program(), "a position takes no finishing program");
  require_output_dtype(
      node, is_position ? DType::int64 : verify_program(reduce.finish, {accumulator}, node));
}

void verify_kind(const Softmax&, const Node& node) {
  require_counts(node, 1, 1, 2);
  require_one_shape(node);
  require_floats(node);
  require_apart(node, true);
  require(!node.outputs[0].shape.empty(), "it needs an axis");
}

void verify_kind(const Scan&, const Node& node) {
  require_counts(node, 1, 1, 0);
  require_one_shape(node);
  const DType dtype = require_one_dtype(node);
  require(dtype == compute_dtype(dtype) && (is_float(dtype) || is_signed(dtype)), "it cannot sum ",
          dtype);
  require_apart(node, true);
  require(!node.outputs[0].shape.empty(), "it needs an axis");
}

void verify_kind(const Gemm& gemm, const Node& node) {
  require_counts(node, 2, 3, 2);
  const DType dtype = require_one_dtype(node);
  const bool is_plain = node.inputs.size() == 2 && gemm.activation == Activation::none;
  require(is_float(dtype) || (is_plain && (dtype == DType::int32 || dtype == DType::int64)),
          "it cannot multiply ", dtype);
  const Dims& shape = node.outputs[0].shape;
  require(shape.size() >= 2 && !node.inputs[0].shape.empty(), "it needs matrices");
  Dims a = shape;
  Dims b = shape;
  a.back() = b[b.size() - 2] = node.inputs[0].shape.back();
  require_shape(node.inputs[0], a);
  require_shape(node.inputs[1], b);
  if (node.inputs.size() == 3) require_shape(node.inputs[2], shape);
  require_apart(node, false);
}

void verify_kind(const Gather&, const Node& node) {
  require_counts(node, 2, 2, 0);
  require_one_shape(node);
  require_output_dtype(node, node.inputs[0].dtype);
  const DType indices = node.inputs[1].dtype;
  require(indices == DType::int32 || indices == DType::int64, "its indices cannot be ", indices);
  require_apart(node, false);
}

void verify_kind(const Convolution& conv, const Node& node) {
  using Pass = Convolution::Pass;
  const bool is_forward = conv.pass == Pass::forward;
  require_counts(node, 2, is_forward ? 3 : 2, 2);
  require_floats(node);
  require_apart(node, false);
  require((is_forward || conv.activation == Activation::none) &&
              (conv.pass == Pass::backward_filter || !conv.accumulate),
          "its epilogue does not suit its pass");
  const View& output = node.outputs[0];
  const View& x = is_forward                         ? node.inputs[0]
                  : conv.pass == Pass::backward_data ? output
                                                     : node.inputs[1];
  const View& w = conv.pass == Pass::backward_filter ? output : node.inputs[1];
  require_shape(is_forward ? output : node.inputs[0],
                nn::conv2d_shape("conv2d", x.shape, w.shape, x.dtype, {conv.window, conv.groups}));
  if (node.inputs.size() == 3) require_shape(node.inputs[2], {w.shape[0]});
}

void verify_kind(const Pooling& pool, const Node& node) {
  const std::size_t inputs = pool.backward && pool.mode == Pooling::Mode::max ? 2 : 1;
  require_counts(node, inputs, inputs, 0);
  require_floats(node);
  require_apart(node, false);
  require(pool.window.dilation == Pair{1, 1}, "pooling has no dilation");
  const View& x = pool.backward ? node.outputs[0] : node.inputs[0];
  const View& y = pool.backward ? node.inputs[0] : node.outputs[0];
  if (inputs == 2) require_shape(node.inputs[1], x.shape);
  const auto pooled = [&](bool ceil_mode) {
    return nn::pool2d_shape("pool2d", x.shape, x.dtype,
                            {pool.size, pool.window.stride, pool.window.padding, ceil_mode});
  };
  if (y.shape != pooled(true)) require_shape(y, pooled(false));
}

}  // namespace

void verify_node(const Node& node) {
  std::visit([&](const auto& kind) { verify_kind(kind, node); }, node.kind);
}

}  // namespace nk
