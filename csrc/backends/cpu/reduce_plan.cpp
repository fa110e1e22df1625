#include "backends/cpu/reduce_plan.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "backends/cpu/product_sums.h"
#include "core/operations/sum_pairs.h"

namespace nk::cpu {
namespace {

using Fold = ReducePlan::Fold;

// A computed tile stays in the L1 cache. A direct one is large, so that its streams are long.
constexpr std::int64_t kBufferBytes = 16 << 10;
constexpr std::int64_t kLeastDirectTile = 1 << 15;
constexpr std::int64_t kMostDirectTile = 1 << 20;
constexpr std::int64_t kEnoughDirectTiles = 32;
constexpr std::int64_t kComputedRows = 16;
constexpr std::int64_t kMostRowOutputs = 512;
// Below these, a row is not worth folding by itself, or a tile worth finding.
constexpr std::int64_t kShortRow = 8;
constexpr std::int64_t kVectorRow = 16;
constexpr std::int64_t kLongRow = 128;
constexpr std::int64_t kLongProductRow = 64;
constexpr std::int64_t kLongCopiedRow = 512;
constexpr std::int64_t kLongDirectRow = 1024;
constexpr std::int64_t kTinyTile = 64;
// A row fold repays shorter rows. A search needs longer ones, as it ends in random branches.
constexpr std::int64_t kShortFoldedRow = 6;
constexpr std::int64_t kShortSearchedBytes = 288;

// How far apart an axis's elements lie. A broadcast axis gains nothing from being innermost.
std::int64_t distance(std::int64_t stride) {
  return stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(stride);
}

// An element program that a reducer can do by itself, straight from the inputs.
struct DirectForm {
  Summand summand;
  SmallVector<int, 2> tile_inputs;
  SmallVector<int, 2> field_inputs;

  bool is_product() const { return summand >= Summand::product; }
};

std::optional<DirectForm> direct_form(const Reduce& reduce, const Operation& operation) {
  if (const std::optional<ProductSum> sum = as_product_sum(reduce);
      sum && operation.outputs.size() == 1) {
    return {{sum->summand, {sum->inputs[0], sum->inputs[1]}}};
  }
  const Program& program = reduce.element;
  // These two pass on a failure to match.
  using Value = std::optional<ValueId>;
  const auto argument = [&](Value value, ScalarOp op, int index) -> Value {
    if (!value) return {};
    const Instruction& instruction = program.instructions[*value];
    if (instruction.kind != Instruction::Kind::apply || instruction.op != op) return {};
    return instruction.args[index];
  };
  const auto input = [&](Value value) -> std::optional<int> {
    if (!value) return {};
    const Instruction& instruction = program.instructions[*value];
    if (instruction.kind != Instruction::Kind::input || instruction.dtype == DType::bool_)
      return {};
    return instruction.args[0];
  };

  const ValueId last = program.outputs.back();
  const std::optional<int> first = input(program.outputs[0]);
  if (program.outputs.size() == 1) {
    if (first && is_complex(program.dtype_of(last))) return {{Summand::parts, {*first}}};
    if (first) return {{gives_moments(reduce) ? Summand::moments : Summand::value, {*first}}};
    const std::optional<int> x = input(argument(last, ScalarOp::abs, 0));
    const bool is_sum = reduce.reduction == Reduction::sum && is_float(program.dtype_of(last));
    if (x && is_sum && !gives_moments(reduce)) return {{Summand::magnitude, {*x}}};
    return {};
  }
  const Value product = argument(last, ScalarOp::multiply, 0);
  const Value deviation = argument(product, ScalarOp::multiply, 1);
  const std::optional<int> x = input(argument(deviation, ScalarOp::subtract, 0));
  const std::optional<int> centre = input(argument(deviation, ScalarOp::subtract, 1));
  const std::optional<int> scale = input(argument(last, ScalarOp::multiply, 1));
  const auto is_per_output = [&](int index) {
    const Dims& strides = operation.inputs[index].strides;
    return std::all_of(strides.begin() + operation.outputs[0].shape.size(), strides.end(),
                       [](std::int64_t stride) { return stride == 0; });
  };
  if (first && first == input(argument(product, ScalarOp::multiply, 0)) && x && centre && scale &&
      is_per_output(*centre) && is_per_output(*scale)) {
    return {{Summand::weighted_deviation, {*first, *x}, {*centre, *scale}}};
  }
  return {};
}

struct Planner {
  const Operation& operation;
  const std::optional<DirectForm>& form;
  bool folds_whole_tiles;
  // Elements in a computed tile.
  std::int64_t buffer;
  // The least length at which rows are folded one by one, if there are many.
  std::int64_t least_row;
  const Dims& shape = operation.inputs[0].shape;
  int kept_rank = static_cast<int>(operation.outputs[0].shape.size());
  int last = static_cast<int>(shape.size()) - 1;

  bool can_read(int axis, std::int64_t stride) const {
    return form && !form->is_product() && std::ranges::all_of(form->tile_inputs, [&](int input) {
             return operation.inputs[input].strides[axis] == stride;
           });
  }

  // At any stride, but not across rows that are adjacent, which a tile program would transpose.
  bool can_read_products() const {
    if (!form || !form->is_product() || shape[last] < kLongProductRow) return false;
    return std::ranges::all_of(form->tile_inputs, [&](int input) {
      const Dims& strides = operation.inputs[input].strides;
      return strides[last] != 0 && (shape[kept_rank - 1] == 1 ||
                                    std::abs(strides[last]) <= distance(strides[kept_rank - 1]));
    });
  }

  std::int64_t tile_elements(bool is_direct) const {
    const std::int64_t share = element_count(shape) / kEnoughDirectTiles;
    return is_direct ? std::clamp(share, kLeastDirectTile, kMostDirectTile) : buffer;
  }

  // The innermost kept axis, or the longest if tiles would else have fewer elements than this.
  int kept_axis(std::int64_t least_tile) const {
    if (shape[kept_rank - 1] * shape[last] >= least_tile) return kept_rank - 1;
    return static_cast<int>(std::max_element(shape.begin(), shape.begin() + kept_rank) -
                            shape.begin());
  }

  ReducePlan rows() const {
    if (const bool is_direct = folds_whole_tiles && shape[last] >= kVectorRow && can_read(last, 1);
        last > kept_rank && shape[last] < (is_direct ? kLongDirectRow : kLongCopiedRow)) {
      const std::int64_t rows = std::min(shape[last - 1], tile_elements(is_direct) / shape[last]);
      ReducePlan plan{Fold::whole, {last - 1, rows}, {last, shape[last]}, is_direct};
      if (is_direct) {
        const std::int64_t outputs =
            std::max<std::int64_t>(kLeastDirectTile / (rows * shape[last]), 1);
        plan.stack = {kept_rank - 1, std::min({shape[kept_rank - 1], outputs, kMostRowOutputs})};
      }
      return plan;
    }
    const bool is_direct = can_read(last, 1) || can_read_products();
    const std::int64_t elements = tile_elements(is_direct);
    const std::int64_t columns = std::min(shape[last], elements);
    const int axis = kept_axis(kVectorRow * kVectorRow);
    const std::int64_t rows = std::min({shape[axis], elements / columns, kMostRowOutputs});
    return {Fold::rows, {axis, rows}, {last, columns}, is_direct};
  }

  ReducePlan columns() const {
    const int axis = kept_axis(kTinyTile);
    std::int64_t joined = 1;
    if (shape[axis] < kTinyTile) {
      const std::int64_t most = std::min(2 * kLongRow / shape[axis], shape[last] / kShortRow);
      joined =
          static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(most, 1)));
    }
    const bool is_direct = can_read(axis, 1) && (joined == 1 || can_read(last, shape[axis]));
    const bool is_pair = !is_direct && operation.outputs.size() > 1;
    const std::int64_t columns = std::min(shape[axis], is_pair ? buffer / 4 : buffer);
    // Partials take long to update, a pair's all the more, so computed tiles outgrow the L1 cache
    // rather than have few rows.
    const std::int64_t elements =
        is_direct ? tile_elements(true)
        : is_pair ? 4 * buffer
                  : std::clamp(kComputedRows * columns, buffer, kComputedRows / 2 * buffer);
    const std::int64_t rows = elements / columns / joined * joined;
    return {Fold::columns, {last, std::min(shape[last], rows)}, {axis, columns}, is_direct, joined};
  }

  ReducePlan plan() const {
    const Dims& strides = operation.inputs[0].strides;
    const std::int64_t outputs = element_count(operation.outputs[0].shape);
    const bool is_reduced_innermost = distance(strides[last]) <= distance(strides[kept_rank - 1]);
    const bool is_short = last > kept_rank
                              ? shape[last] * shape[last - 1] < kTinyTile && shape[last] < kLongRow
                              : shape[last] < least_row;
    const bool by_rows =
        outputs == 1 || (is_reduced_innermost && !(is_short && outputs >= kTinyTile));
    return by_rows ? rows() : columns();
  }
};

}  // namespace

ReducePlan plan_reduce(const Reduce& reduce, const Operation& operation) {
  const DType dtype = reduce.element.dtype_of(reduce.element.outputs[0]);
  const auto reducer_for = [&](Summand summand) {
    return summand == Summand::value ? kernel_set().find_reducer(reduce.reduction, dtype)
                                     : kernel_set().find_sum(summand, real_dtype(dtype));
  };
  const Reducer general = reducer_for(is_complex(dtype)               ? Summand::parts
                                      : operation.outputs.size() == 1 ? Summand::value
                                      : gives_moments(reduce)         ? Summand::moments
                                                                      : Summand::pair);
  const std::optional<DirectForm> form = direct_form(reduce, operation);
  const std::int64_t buffer = kBufferBytes / std::max<std::int64_t>(itemsize(dtype), 4);
  const RowFold row_fold = operation.outputs.size() == 1
                               ? kernel_set().find_row_fold(reduce.reduction, dtype, false)
                               : nullptr;
  const bool searches = gives_position(reduce.reduction) && general.fold_columns != nullptr;
  const std::int64_t least_row = searches              ? kShortSearchedBytes / itemsize(dtype)
                                 : row_fold != nullptr ? kShortFoldedRow
                                                       : kShortRow;
  ReducePlan plan =
      Planner{operation, form, general.fold_whole != nullptr, buffer, least_row}.plan();
  plan.reducer = general;
  const bool has_one_axis =
      operation.inputs[0].shape.size() == operation.outputs[0].shape.size() + 1;
  if (plan.fold == Fold::rows && has_one_axis && plan.column.size < kLongRow &&
      (!plan.is_direct || (form && form->summand == Summand::value))) {
    plan.fold_short_rows = row_fold;
  }
  if (form && plan.is_direct) {
    plan.reducer = reducer_for(form->summand);
    plan.tile_inputs = form->tile_inputs;
    plan.field_inputs = form->field_inputs;
  }
  return plan;
}

}  // namespace nk::cpu
