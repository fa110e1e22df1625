#include "core/operations/operation.h"

#include <algorithm>

namespace nk {

void describe_addresses(Operation& operation, DeviceKind kind, std::span<const Buffer> outputs,
                        std::span<const Buffer> inputs) {
  if (kind == DeviceKind::cpu) return;
  SmallVector<void*, 8> handles;
  const auto describe = [&](Operand& operand, Buffer buffer) {
    if (kind == DeviceKind::cuda) {
      operand.aligned = reinterpret_cast<std::uintptr_t>(buffer.address()) % kVectorBytes == 0;
      return;
    }
    operand.aligned = buffer.offset % kVectorBytes == 0;
    handles.push_back(buffer.handle);
    operand.shares_handle_with =
        static_cast<std::uint8_t>(std::ranges::find(handles, buffer.handle) - handles.begin());
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) describe(operation.outputs[i], outputs[i]);
  for (std::size_t i = 0; i < inputs.size(); ++i) describe(operation.inputs[i], inputs[i]);
}

Operation normalize(Operation operation) {
  const MutableOperands operands{operation.outputs, operation.inputs};
  std::visit([&](auto& kind) { kind.normalize(operands); }, operation.kind);
  for (Operand* operand : pointers_to(operands)) {
    for (std::size_t axis = 0; axis < operand->shape.size(); ++axis) {
      if (operand->shape[axis] == 1) operand->strides[axis] = 0;
    }
  }
  return operation;
}

Operation copy_operation(const Operand& destination, const Operand& source) {
  Operation copy{Map{cast_program(source.dtype, destination.dtype)}, {destination}, {source}};
  copy.outputs[0].shares_handle_with = 0;
  copy.inputs[0].shares_handle_with = 1;
  return normalize(std::move(copy));
}

std::string kernel_name(const Operation::Kind& kind) {
  return std::visit([](const auto& k) { return k.name(); }, kind);
}

void verify(const Operation::Kind& kind, const Verifier& verifier) {
  std::visit([&](const auto& k) { k.verify(verifier); }, kind);
}

// Returns the kind's own `call` if it has that member. The default follows.
#define NK_ASK(kind, Result, call)                             \
  if (const auto answer = std::visit(                          \
          [&](auto& k) -> std::optional<Result> {              \
            if constexpr (requires { k.call; }) return k.call; \
            return std::nullopt;                               \
          },                                                   \
          kind))                                               \
  return *answer

bool reads_output(const Operation::Kind& kind) {
  NK_ASK(kind, bool, reads_output());
  return false;
}

bool may_fault(const Operation::Kind& kind) {
  NK_ASK(kind, bool, may_fault());
  return false;
}

std::optional<IndexedAxis> indexed_axis(const Operation::Kind& kind) {
  return std::visit(
      [](const auto& k) -> std::optional<IndexedAxis> {
        if constexpr (requires { k.indexed_axis(); }) return k.indexed_axis();
        return std::nullopt;
      },
      kind);
}

void set_indexed_stride(Operation::Kind& kind, std::int64_t stride) {
  std::visit(
      [&](auto& k) {
        if constexpr (requires { k.indexed_axis(); }) k.set_indexed_stride(stride);
      },
      kind);
}

std::string main_operands(const Operation& operation) {
  NK_ASK(operation.kind, std::string, main_operands(operation.operands()));
  return to_text(operation.outputs[0]);
}

std::int64_t bytes_touched(const Operation& operation) {
  NK_ASK(operation.kind, std::int64_t, bytes_touched(operation.operands()));
  std::int64_t bytes = 0;
  for (const Operand& output : operation.outputs) bytes += output.distinct_bytes();
  if (reads_output(operation.kind)) bytes *= 2;
  for (const Operand& input : operation.inputs) bytes += input.distinct_bytes();
  return bytes;
}

double arithmetic(const Operation& operation) {
  NK_ASK(operation.kind, double, arithmetic(operation.operands()));
  return 0;
}

#undef NK_ASK

}  // namespace nk
