#include "graph/passes/splicer.h"

#include "core/dtype_visit.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nk::graph {
namespace {

using Kind = Instruction::Kind;

// Each product rounds, so a long chain of them would be less accurate than pow.
constexpr int kLargestExpandedPower = 8;
// A literal stays a scalar at first, so that programs which differ only in their numbers share a
// kernel. Past this many scalars it becomes a constant, and leaves the other slots to symbols.
constexpr std::size_t kMostScalarsForLiterals = 32;
constexpr ValueId kNotCopied = std::numeric_limits<ValueId>::max();

// A whole number, or for floats one that ends in a half.
std::optional<double> small_exponent(const Node& node, const Instruction& instruction) {
  if (instruction.kind != Kind::apply || instruction.op != ScalarOp::pow) return std::nullopt;
  const std::optional<double> exponent = constant_value(node, instruction.args[1]);
  const int least = is_float(instruction.dtype) ? -kLargestExpandedPower : 1;
  if (!exponent || *exponent == 0 || 2 * *exponent != std::trunc(2 * *exponent) ||
      *exponent < least || *exponent > kLargestExpandedPower) {
    return std::nullopt;
  }
  return exponent;
}

// The value that `map`, if there is one, stores in exactly this view.
std::optional<ValueId> value_stored_in(const View& view, const Node* map) {
  for (std::size_t i = 0; map != nullptr && i < map->outputs.size(); ++i) {
    if (is_same_view(map->outputs[i], view)) return element_program(*map)->outputs[i];
  }
  return std::nullopt;
}

}  // namespace

const Program* element_program(const Node& node) {
  if (const auto* map = std::get_if<Map>(&node.kind)) return &map->program;
  if (const auto* reduce = std::get_if<Reduce>(&node.kind)) return &reduce->element;
  return nullptr;
}

bool has_small_power(const Node& node) {
  return std::ranges::any_of(element_program(node)->instructions, [&](const Instruction& i) {
    return small_exponent(node, i).has_value();
  });
}

std::optional<double> constant_value(const Node& node, ValueId value) {
  const Instruction& instruction = element_program(node)->instructions[value];
  const bool is_scalar = instruction.kind == Kind::scalar;
  if (is_scalar ? !node.scalars[instruction.args[0]].is_constant()
                : instruction.kind != Kind::constant)
    return std::nullopt;
  const ScalarBits bits{is_scalar ? node.scalars[instruction.args[0]].bits : instruction.bits};
  return visit_real_dtype(instruction.dtype,
                          [bits]<class T>(std::type_identity<T>) -> std::optional<double> {
                            if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)
                              return static_cast<double>(bits.as<T>());
                            return std::nullopt;
                          });
}

ValueId Splicer::splice(const Node& node, ValueId root, const Node* producer) {
  const std::size_t place = first_copy_of(node) + root;
  if (copies_[place] == kNotCopied) {
    const ValueId value = copy(node, element_program(node)->instructions[root], producer);
    copies_[place] = value;
  }
  return copies_[place];
}

ValueId Splicer::append(const Node& node, ValueId root, std::span<const View> outputs) {
  computed_ = outputs;
  return splice(node, root);
}

std::size_t Splicer::first_copy_of(const Node& node) {
  for (const auto& [source, first] : sources_) {
    if (source == &node) return first;
  }
  const std::size_t first = copies_.size();
  sources_.emplace_back(&node, first);
  copies_.resize(first + element_program(node)->instructions.size(), kNotCopied);
  return first;
}

ValueId Splicer::add_scalar(const ScalarSource& scalar) {
  scalars.push_back(scalar);
  return static_cast<ValueId>(scalars.size() - 1);
}

ValueId Splicer::copy(const Node& node, const Instruction& instruction, const Node* producer) {
  if (instruction.kind == Kind::input) {
    const View& view = node.inputs[instruction.args[0]];
    const std::optional<ValueId> made = value_stored_in(view, producer);
    return made ? splice(*producer, *made) : load(view);
  }
  if (instruction.kind == Kind::real || instruction.kind == Kind::imag)
    return copy_part(node, instruction, producer);
  if (instruction.kind == Kind::scalar)
    return load(node.scalars[instruction.args[0]], instruction.dtype);
  if (const std::optional<double> exponent = small_exponent(node, instruction)) {
    const ValueId base = splice(node, instruction.args[0], producer);
    const auto whole = static_cast<int>(*exponent);
    return whole == *exponent ? power(base, whole) : half_power(base, *exponent);
  }
  Instruction copied = instruction;
  for (int i = 0, count = value_arg_count(instruction); i < count; ++i)
    copied.args[i] = splice(node, instruction.args[i], producer);
  return emit(copied);
}

// A complex number that is put together only to be taken apart is never made.
ValueId Splicer::copy_part(const Node& node, Instruction part, const Node* producer) {
  const std::size_t which = part.kind == Kind::real ? 0 : 1;
  const Instruction& whole = element_program(node)->instructions[part.args[0]];
  const std::optional<ValueId> made = whole.kind == Kind::input
                                          ? value_stored_in(node.inputs[whole.args[0]], producer)
                                          : std::nullopt;
  if (made) {
    const Instruction& source = element_program(*producer)->instructions[*made];
    if (source.kind == Kind::complex) return splice(*producer, source.args[which]);
  }
  part.args[0] = splice(node, part.args[0], producer);
  const Instruction& copied = program.instructions[part.args[0]];
  return copied.kind == Kind::complex ? copied.args[which] : emit(part);
}

ValueId Splicer::load(const View& view) {
  for (std::size_t i = 0; i < computed_.size(); ++i) {
    if (is_same_view(computed_[i], view)) return program.outputs[i];
  }
  const auto same =
      std::ranges::find_if(inputs, [&](const View& other) { return is_same_view(other, view); });
  const Instruction instruction{
      Kind::input, view.dtype, {}, {static_cast<ValueId>(same - inputs.begin())}};
  if (same != inputs.end()) return emit(instruction);
  inputs.push_back(view);
  return push(instruction);
}

ValueId Splicer::load(const ScalarSource& scalar, DType dtype) {
  if (std::ranges::find(scalars, scalar) != scalars.end()) {
    const auto* same = std::ranges::find_if(program.instructions, [&](const Instruction& other) {
      return other.kind == Kind::scalar && other.dtype == dtype && scalars[other.args[0]] == scalar;
    });
    if (same != program.instructions.end())
      return static_cast<ValueId>(same - program.instructions.begin());
  }
  if (scalar.is_constant() && scalars.size() >= kMostScalarsForLiterals)
    return emit({Kind::constant, dtype, {}, {}, scalar.bits});
  return push({Kind::scalar, dtype, {}, {add_scalar(scalar)}});
}

ValueId Splicer::power(ValueId base, int exponent) {
  const DType dtype = program.dtype_of(base);
  if (exponent == 1) return base;
  // The reciprocal first, so that each step lies between it and the result.
  if (exponent < 0)
    return power(emit({Kind::apply, dtype, ScalarOp::reciprocal, {base}}), -exponent);
  if (exponent % 2 == 0)
    return emit({Kind::apply, dtype, ScalarOp::square, {power(base, exponent / 2)}});
  return emit({Kind::apply, dtype, ScalarOp::multiply, {power(base, exponent - 1), base}});
}

ValueId Splicer::half_power(ValueId base, double exponent) {
  const DType dtype = program.dtype_of(base);
  const auto apply = [&](ScalarOp op, ValueId x) { return emit({Kind::apply, dtype, op, {x}}); };
  const auto test = [&](ScalarOp op, ValueId x, ValueId y = 0) {
    return emit({Kind::apply, DType::bool_, op, {x, y}});
  };
  // Unlike sqrt, pow ignores the sign of a zero or an infinity.
  const ValueId magnitude = apply(ScalarOp::abs, base);
  const ValueId is_infinite = test(ScalarOp::isinf, base);
  const ValueId has_root =
      test(ScalarOp::logical_or, is_infinite, test(ScalarOp::equal, base, magnitude));
  base = emit({Kind::select, dtype, {}, {has_root, magnitude, base}});
  if (exponent < -1) base = apply(ScalarOp::reciprocal, base);
  const ValueId root = apply(ScalarOp::sqrt, base);
  if (const auto whole = static_cast<int>(std::abs(exponent)); whole > 0)
    return emit({Kind::apply, dtype, ScalarOp::multiply, {power(base, whole), root}});
  return exponent < 0 ? apply(ScalarOp::reciprocal, root) : root;
}

ValueId Splicer::emit(const Instruction& instruction) {
  // An equal instruction can only follow its arguments.
  ValueId first = 0;
  for (int i = 0, count = value_arg_count(instruction); i < count; ++i)
    first = std::max(first, instruction.args[i]);
  const auto* same =
      std::find(program.instructions.begin() + first, program.instructions.end(), instruction);
  return same == program.instructions.end()
             ? push(instruction)
             : static_cast<ValueId>(same - program.instructions.begin());
}

ValueId Splicer::push(const Instruction& instruction) {
  program.instructions.push_back(instruction);
  return static_cast<ValueId>(program.instructions.size() - 1);
}

}  // namespace nk::graph
