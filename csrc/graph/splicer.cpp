#include "graph/splicer.h"

#include <algorithm>
#include <cmath>

namespace nk::graph {
namespace {

using Kind = Instruction::Kind;

// Each product rounds, so a long chain of them would be less accurate than pow.
constexpr int kLargestExpandedPower = 8;

std::optional<int> small_exponent(const Node& node, const Instruction& instruction) {
  if (instruction.kind != Kind::apply || instruction.op != ScalarOp::pow) return std::nullopt;
  const std::optional<double> exponent = constant_value(node, instruction.args[1]);
  const int least = is_float(instruction.dtype) ? -kLargestExpandedPower : 1;
  if (!exponent || *exponent == 0 || *exponent != std::trunc(*exponent) || *exponent < least ||
      *exponent > kLargestExpandedPower) {
    return std::nullopt;
  }
  return static_cast<int>(*exponent);
}

}  // namespace

const Program* element_program(const Node& node) {
  if (const auto* map = std::get_if<Map>(&node.kind)) return &map->program;
  if (const auto* reduce = std::get_if<Reduce>(&node.kind)) return &reduce->element;
  return nullptr;
}

int value_arg_count(const Instruction& instruction) {
  switch (instruction.kind) {
    case Kind::cast: return 1;
    case Kind::select: return 3;
    case Kind::apply: return info(instruction.op).arity;
    default: return 0;
  }
}

std::optional<double> constant_value(const Node& node, ValueId value) {
  const Instruction& instruction = element_program(node)->instructions[value];
  if (instruction.kind != Kind::scalar || !node.scalars[instruction.args[0]].is_constant())
    return std::nullopt;
  const ScalarBits bits{node.scalars[instruction.args[0]].bits};
  return visit_dtype(instruction.dtype,
                     [bits]<class T>(std::type_identity<T>) -> std::optional<double> {
                       if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)
                         return static_cast<double>(bits.as<T>());
                       return std::nullopt;
                     });
}

ValueId Splicer::splice(const Node& node, ValueId root, const Node* producer) {
  for (const Copied& earlier : copied_) {
    if (earlier.node == &node && earlier.original == root) return earlier.copy;
  }
  const ValueId value = copy(node, element_program(node)->instructions[root], producer);
  copied_.push_back({&node, root, value});
  return value;
}

ValueId Splicer::add_scalar(const ScalarSource& scalar) {
  scalars.push_back(scalar);
  return static_cast<ValueId>(scalars.size() - 1);
}

ValueId Splicer::copy(const Node& node, const Instruction& instruction, const Node* producer) {
  Instruction copied = instruction;
  if (instruction.kind == Kind::input) {
    const View& view = node.inputs[instruction.args[0]];
    for (std::size_t i = 0; producer != nullptr && i < producer->outputs.size(); ++i) {
      if (is_same_view(producer->outputs[i], view))
        return splice(*producer, element_program(*producer)->outputs[i]);
    }
    const auto same =
        std::ranges::find_if(inputs, [&](const View& other) { return is_same_view(other, view); });
    copied.args[0] = static_cast<ValueId>(same - inputs.begin());
    if (same == inputs.end()) inputs.push_back(view);
  } else if (instruction.kind == Kind::scalar) {
    const ScalarSource& scalar = node.scalars[instruction.args[0]];
    const auto* same = std::ranges::find_if(program.instructions, [&](const Instruction& other) {
      return other.kind == Kind::scalar && other.dtype == instruction.dtype &&
             scalars[other.args[0]] == scalar;
    });
    copied.args[0] = same != program.instructions.end() ? same->args[0] : add_scalar(scalar);
  } else if (const std::optional<int> exponent = small_exponent(node, instruction)) {
    return power(splice(node, instruction.args[0], producer), *exponent);
  }
  for (int i = 0; i < value_arg_count(instruction); ++i)
    copied.args[i] = splice(node, instruction.args[i], producer);
  return emit(copied);
}

ValueId Splicer::power(ValueId base, int exponent) {
  const DType dtype = program.dtype_of(base);
  if (exponent == 1) return base;
  if (exponent < 0)
    return emit({Kind::apply, dtype, ScalarOp::reciprocal, {power(base, -exponent)}});
  if (exponent % 2 == 0)
    return emit({Kind::apply, dtype, ScalarOp::square, {power(base, exponent / 2)}});
  return emit({Kind::apply, dtype, ScalarOp::multiply, {power(base, exponent - 1), base}});
}

ValueId Splicer::emit(const Instruction& instruction) {
  const std::size_t position =
      std::ranges::find(program.instructions, instruction) - program.instructions.begin();
  if (position == program.instructions.size()) program.instructions.push_back(instruction);
  return static_cast<ValueId>(position);
}

}  // namespace nk::graph
