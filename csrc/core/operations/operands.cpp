#include "core/operations/operands.h"

#include <utility>

#include "core/support/text.h"

namespace nk {
namespace {

void replace(Dims& dims, std::size_t first, std::size_t last, const Dims& replacement) {
  Dims result = slice(dims, 0, first);
  result.append(replacement.begin(), replacement.end());
  result.append(dims.begin() + last, dims.end());
  dims = std::move(result);
}

}  // namespace

std::int64_t Operand::distinct_bytes() const {
  std::int64_t bytes = itemsize(dtype);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] != 0) bytes *= shape[axis];
  }
  return bytes;
}

std::vector<Operand*> pointers_to(MutableOperands operands) {
  std::vector<Operand*> pointers;
  pointers.reserve(operands.outputs.size() + operands.inputs.size());
  for (Operand& operand : operands.outputs) pointers.push_back(&operand);
  for (Operand& operand : operands.inputs) pointers.push_back(&operand);
  return pointers;
}

void merge_axes(const std::vector<Operand*>& operands, std::size_t first, std::size_t last,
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

void merge_leading_axes(MutableOperands operands, std::size_t trailing) {
  const Operand& output = operands.outputs[0];
  merge_axes(pointers_to(operands), 0, output.shape.size() - trailing, &output);
}

std::string operand_text(DType dtype, const Dims& shape) {
  std::string extents;
  for (const std::int64_t extent : shape) extents += text(extents.empty() ? "" : ", ", extent);
  return text(dtype, "[", extents, "]");
}

}  // namespace nk
