#include "core/operations/summary.h"

#include <algorithm>
#include <array>

#include "core/support/text.h"

namespace nk {
namespace {

// `head`, then the distinct functions that the program applies.
std::string with_functions(std::string_view head, const Program& program) {
  SmallVector<ScalarOp, 8> seen;
  std::string names;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.kind != Instruction::Kind::apply ||
        std::ranges::count(seen, instruction.op) != 0) {
      continue;
    }
    names += text(seen.empty() ? "" : ", ", instruction.op);
    seen.push_back(instruction.op);
  }
  return names.empty() ? text(head) : text(head, "(", names, ")");
}

std::string name_of(const Map& map) {
  const auto has = [&](Instruction::Kind kind) {
    return std::ranges::count(map.program.instructions, kind, &Instruction::kind) != 0;
  };
  using enum Instruction::Kind;
  if (has(apply)) return with_functions("map", map.program);
  if (has(select)) return "where";
  if (!has(input)) return "fill";
  return has(cast) ? "cast" : "copy";
}

std::string name_of(const Reduce& reduce) {
  constexpr std::array kNames{"sum", "prod", "max", "min", "argmax", "argmin"};
  return with_functions(kNames[static_cast<std::size_t>(reduce.reduction)], reduce.element);
}

std::string name_of(const Convolution& convolution) {
  constexpr std::array kNames{"conv2d", "conv2d_backward_data", "conv2d_backward_filter"};
  return kNames[static_cast<std::size_t>(convolution.pass)];
}

std::string name_of(const Pooling& pooling) {
  return text(pooling.mode == Pooling::Mode::max ? "max" : "avg", "_pool2d",
              pooling.backward ? "_backward" : "");
}

std::string name_of(const Softmax& kind) { return kind.logarithm ? "log_softmax" : "softmax"; }
std::string name_of(const Scan&) { return "cumulative_sum"; }
std::string name_of(const Gemm&) { return "gemm"; }
std::string name_of(const Gather&) { return "take"; }
std::string name_of(const Random&) { return "random"; }

template <class... Kinds>
bool is_one_of(const Operation& operation) {
  return (std::holds_alternative<Kinds>(operation.kind) || ...);
}

std::int64_t distinct_bytes(const Operand& operand) {
  std::int64_t bytes = itemsize(operand.dtype);
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    if (operand.strides[axis] != 0) bytes *= operand.shape[axis];
  }
  return bytes;
}

}  // namespace

std::string kernel_name(const Operation& operation) {
  return std::visit([](const auto& kind) { return name_of(kind); }, operation.kind);
}

std::string operand_text(DType dtype, const Dims& shape) {
  std::string extents;
  for (const std::int64_t extent : shape) extents += text(extents.empty() ? "" : ", ", extent);
  return text(dtype, "[", extents, "]");
}

std::string main_operands(const Operation& operation) {
  const auto spell = [](const Operand& x) { return operand_text(x.dtype, x.shape); };
  const auto& inputs = operation.inputs;
  if (is_one_of<Gemm, Convolution>(operation)) return text(spell(inputs[0]), " ", spell(inputs[1]));
  const bool shrinks = is_one_of<Reduce, Pooling>(operation) && !inputs.empty();
  return spell(shrinks ? inputs[0] : operation.outputs[0]);
}

std::int64_t bytes_touched(const Operation& operation) {
  const bool reads_output = std::visit(
      [](const auto& kind) {
        if constexpr (requires { kind.accumulate; }) return kind.accumulate;
        return false;
      },
      operation.kind);
  std::int64_t written = 0;
  for (const Operand& output : operation.outputs) written += distinct_bytes(output);
  // A gather's source has stride 0 where the indices choose, but gives one element for each
  // written.
  if (is_one_of<Gather>(operation)) return 2 * written + distinct_bytes(operation.inputs[1]);
  std::int64_t read = reads_output ? written : 0;
  for (const Operand& input : operation.inputs) read += distinct_bytes(input);
  return read + written;
}

}  // namespace nk
