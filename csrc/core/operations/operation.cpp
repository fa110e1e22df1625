#include "core/operations/operation.h"

#include <algorithm>
#include <vector>

namespace nk {
namespace {

using Operands = std::vector<Operand*>;

Operands all_operands(Operation& operation) {
  Operands operands;
  for (Operand& operand : operation.outputs) operands.push_back(&operand);
  for (Operand& operand : operation.inputs) operands.push_back(&operand);
  return operands;
}

void replace(Dims& dims, std::size_t first, std::size_t last, const Dims& replacement) {
  Dims result = slice(dims, 0, first);
  result.append(replacement.begin(), replacement.end());
  result.append(dims.begin() + last, dims.end());
  dims = std::move(result);
}

// Rewrites axes [first, last), which the operands share, as the fewest axes (but at least one).
// They are first put in the memory order of `leader`, if there is one.
void merge_axes(const Operands& operands, std::size_t first, std::size_t last,
                const Operand* leader) {
  const Dims shape = slice(operands[0]->shape, first, last);
  const Dims order = memory_order(
      shape, leader != nullptr ? slice(leader->strides, first, last) : contiguous_strides(shape));

  Dims extents;
  std::vector<Dims> strides(operands.size());
  for (const std::int64_t axis : order) {
    if (shape[axis] == 1) continue;
    bool continues = !extents.empty();
    for (std::size_t i = 0; continues && i < operands.size(); ++i) {
      continues = strides[i].back() == operands[i]->strides[first + axis] * shape[axis];
    }
    if (!continues) {
      extents.push_back(1);
      for (Dims& merged : strides) merged.push_back(0);
    }
    extents.back() *= shape[axis];
    for (std::size_t i = 0; i < operands.size(); ++i) {
      strides[i].back() = operands[i]->strides[first + axis];
    }
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    replace(operands[i]->shape, first, last, extents.empty() ? Dims{1} : extents);
    replace(operands[i]->strides, first, last, extents.empty() ? Dims{0} : strides[i]);
  }
}

// Merges all axes but the last `trailing`, in the first output's order.
void merge_leading_axes(Operation& operation, std::size_t trailing) {
  const Operand& output = operation.outputs[0];
  merge_axes(all_operands(operation), 0, output.shape.size() - trailing, &output);
}

// Matrices stacked evenly against one `b` are one taller product.
void fold_batch_into_rows(Operation& operation) {
  Operand& b = operation.inputs[1];
  const std::size_t batch = b.shape.size() - 3;
  const std::size_t rows = batch + 1;
  if (b.strides[batch] != 0) return;
  Operands stacked = all_operands(operation);
  std::erase(stacked, &b);
  const auto is_even = [&](const Operand* x) {
    return x->shape[rows] == 1 || x->strides[batch] == x->shape[rows] * x->strides[rows];
  };
  if (!std::ranges::all_of(stacked, is_even)) return;
  for (Operand* x : stacked) {
    if (x->shape[rows] == 1) x->strides[rows] = x->strides[batch];
    x->shape[rows] *= std::exchange(x->shape[batch], 1);
  }
  b.shape[batch] = 1;
}

void normalize_axes(const Map&, Operation& operation) { merge_leading_axes(operation, 0); }
void normalize_axes(const Gather&, Operation& operation) { merge_leading_axes(operation, 0); }
void normalize_axes(const Softmax&, Operation& operation) { merge_leading_axes(operation, 1); }
void normalize_axes(const Scan&, Operation& operation) { merge_leading_axes(operation, 1); }

void normalize_axes(const Convolution&, Operation&) {}
void normalize_axes(const Pooling&, Operation&) {}

void normalize_axes(Random& random, Operation& operation) {
  operation.inputs.push_back({DType::uint64, operation.outputs[0].shape, random.positions});
  merge_leading_axes(operation, 0);
  random.positions = operation.inputs.back().strides;
  operation.inputs.pop_back();
}

void normalize_axes(const Gemm&, Operation& operation) {
  merge_leading_axes(operation, 2);
  fold_batch_into_rows(operation);
  merge_leading_axes(operation, 2);
}

void normalize_axes(const Reduce& reduce, Operation& operation) {
  const Operands operands = all_operands(operation);
  const Operand& leader = operation.inputs[0];
  const std::size_t kept = operation.outputs[0].shape.size();
  merge_axes({operands.begin() + std::ssize(operation.outputs), operands.end()}, kept,
             leader.shape.size(), gives_position(reduce.reduction) ? nullptr : &leader);
  merge_axes(operands, 0, kept, &leader);
}

}  // namespace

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
  std::visit([&](auto& kind) { normalize_axes(kind, operation); }, operation.kind);
  for (Operand* operand : all_operands(operation)) {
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

}  // namespace nk
