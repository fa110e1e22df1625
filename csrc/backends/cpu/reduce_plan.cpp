#include "backends/cpu/reduce_plan.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace nk::cpu {
namespace {

using Fold = ReducePlan::Fold;

// A computed tile stays in the L1 cache. A direct one need not.
constexpr std::int64_t kBufferBytes = 16 << 10;
constexpr std::int64_t kDirectTileElements = 1 << 15;
constexpr std::int64_t kMostRowOutputs = 512;
// Below these, a row is not worth folding by itself, or a tile worth finding.
constexpr std::int64_t kShortRow = 8;
constexpr std::int64_t kLongRow = 128;
constexpr std::int64_t kTinyTile = 64;

// How far apart an axis's elements lie. A broadcast axis gains nothing from being innermost.
std::int64_t distance(std::int64_t stride) {
  return stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(stride);
}

ReducePlan plan_rows(const Operand& input, int kept_rank, bool is_plain, std::int64_t buffer) {
  const Dims& shape = input.shape;
  const int last = static_cast<int>(shape.size()) - 1;
  if (last > kept_rank && shape[last] < kLongRow) {
    return {Fold::whole,
            {last - 1, std::min(shape[last - 1], buffer / shape[last])},
            {last, shape[last]}};
  }
  const bool is_direct = is_plain && input.strides[last] == 1;
  const std::int64_t elements = is_direct ? kDirectTileElements : buffer;
  const std::int64_t columns = std::min(shape[last], elements);
  const std::int64_t rows = std::min({shape[kept_rank - 1], elements / columns, kMostRowOutputs});
  return {Fold::rows, {kept_rank - 1, rows}, {last, columns}, is_direct};
}

ReducePlan plan_columns(const Operand& input, int kept_rank, bool is_plain, std::int64_t buffer) {
  const Dims& shape = input.shape;
  const int last = static_cast<int>(shape.size()) - 1;
  int axis = kept_rank - 1;
  if (shape[axis] * shape[last] < kTinyTile) {
    axis = static_cast<int>(std::max_element(shape.begin(), shape.begin() + kept_rank) -
                            shape.begin());
  }
  std::int64_t joined = 1;
  if (shape[axis] < kTinyTile) {
    const std::int64_t most = std::min(2 * kLongRow / shape[axis], shape[last] / kShortRow);
    joined =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(most, 1)));
  }
  const bool is_direct =
      is_plain && input.strides[axis] == 1 && (joined == 1 || input.strides[last] == shape[axis]);
  const std::int64_t columns = std::min(shape[axis], is_direct ? buffer : buffer / 4);
  const std::int64_t rows = (is_direct ? kDirectTileElements : buffer) / columns / joined * joined;
  return {Fold::columns, {last, std::min(shape[last], rows)}, {axis, columns}, is_direct, joined};
}

}  // namespace

ReducePlan plan_reduce(const Reduce& reduce, const Operation& operation) {
  const Operand& input = operation.inputs[0];
  const Dims& shape = input.shape;
  const int kept_rank = static_cast<int>(operation.outputs[0].shape.size());
  const int last = static_cast<int>(shape.size()) - 1;

  const Instruction& element = reduce.element.instructions[reduce.element.outputs[0]];
  const bool is_plain = element.kind == Instruction::Kind::input && element.args[0] == 0 &&
                        element.dtype != DType::bool_;
  const std::int64_t buffer = kBufferBytes / std::max<std::int64_t>(itemsize(element.dtype), 4);

  const std::int64_t outputs = element_count(operation.outputs[0].shape);
  const bool is_reduced_innermost =
      distance(input.strides[last]) <= distance(input.strides[kept_rank - 1]);
  const bool is_short = last > kept_rank
                            ? shape[last] * shape[last - 1] < kTinyTile && shape[last] < kLongRow
                            : shape[last] < kShortRow;
  if (outputs == 1 || (is_reduced_innermost && !(is_short && outputs >= kTinyTile))) {
    return plan_rows(input, kept_rank, is_plain, buffer);
  }
  return plan_columns(input, kept_rank, is_plain, buffer);
}

}  // namespace nk::cpu
