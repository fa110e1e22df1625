#include "graph/passes/row_fit.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "core/operations/row_limits.h"
#include "graph/passes/passes.h"
#include "graph/passes/row_program.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// Interleaved rows are held side by side, and so must be short.
constexpr std::int64_t kLongestInterleavedRow = 256;
// Shorter pieces would have too many totals.
constexpr std::int64_t kShortestPiece = 64;

// The CPU's calls for each group of rows would cost more than a smaller one's elements.
constexpr std::int64_t kSmallestCpuGroup = 512;
// The CPU's reducers read columns from the cache faster than one pass can share them.
constexpr std::int64_t kMostCachedColumnElements = 1 << 22;
// One thread takes a whole row, so a few long rows are better shared out by other kernels.
constexpr std::int64_t kManyCpuRows = 16;
constexpr std::int64_t kLongestOfFewCpuRows = 1 << 14;

// A GPU's workgroup holds its rows in registers, and each thread has a copy of the program for each
// element that it holds. These bound its registers, and the length of its code.
constexpr std::int64_t kWorkgroupBytes = 128 << 10;
constexpr std::int64_t kMostStepsOfThread = 3072;

// The length of its code on a GPU, in plain steps.
std::int64_t code_size(const Program& program) {
  std::int64_t size = 0;
  for (const Instruction& step : program.instructions) {
    if (value_arg_count(step) == 0) continue;
    size += is_trigonometric(step) ? 96 : is_elementary_function(step) ? 8 : 1;
  }
  return size;
}

// It is 0 if no length suits.
std::int64_t longest_row(const Node& node, DeviceKind device) {
  const Rows& rows = std::get<Rows>(node.kind);
  const View& any = node.outputs[0];
  if (device == DeviceKind::cpu) {
    if (rows.interleaved) return kLongestInterleavedRow;
    return any.size() / any.shape.back() >= kManyCpuRows ? kLongestHeldRow : kLongestOfFewCpuRows;
  }
  std::int64_t bytes = 0;
  for (const View& input : node.inputs) {
    if (distinct_bytes(input) == input.size() * itemsize(input.dtype))
      bytes += std::max<std::int64_t>(itemsize(input.dtype), 4);
  }
  const std::int64_t held = std::min(
      {kRowRegisters, kMostStepsOfThread / std::max<std::int64_t>(code_size(rows.program), 1),
       kWorkgroupBytes / kRowThreads / std::max<std::int64_t>(bytes, 1)});
  if (held < kLeastRowShare) return 0;
  const auto threads = kRowThreads / (rows.interleaved ? kFewestInterleavedRows : 1);
  return threads * static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(held));
}

// Whether neither a term nor an output's element needs a total.
bool is_one_pass(const Node& node, const RowSpace& space) {
  const Rows& rows = std::get<Rows>(node.kind);
  std::vector<bool> needs_total;
  for (const Instruction& step : rows.program.instructions) {
    bool needs = step.kind == Instruction::Kind::input && step.args[0] >= node.inputs.size();
    for (int i = 0; i < value_arg_count(step); ++i) needs = needs || needs_total[step.args[i]];
    needs_total.push_back(needs);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (!space.is_per_row(node.outputs[i]) && needs_total[rows.program.outputs[i]]) return false;
  }
  return std::ranges::none_of(rows.folds, [&](Rows::Fold fold) { return needs_total[fold.term]; });
}

void keep_outputs(Node& node, const RowSpace& space, bool per_row) {
  SmallVector<ValueId, 2>& values = std::get<Rows>(node.kind).program.outputs;
  for (std::size_t i = node.outputs.size(); i-- > 0;) {
    if (space.is_per_row(node.outputs[i]) == per_row) continue;
    node.outputs.erase(node.outputs.begin() + static_cast<std::ptrdiff_t>(i));
    values.erase_at(i);
  }
}

// `count` pieces of the last axis, each of `length` elements.
struct RowPieces {
  std::int64_t count;
  std::int64_t length;
};

// Equal pieces if there are any of a good length, since a remainder takes another launch.
SmallVector<RowPieces, 2> cut_row(const Node& node, DeviceKind device) {
  const std::int64_t length = node.outputs[0].shape.back();
  const std::int64_t longest = longest_row(node, device);
  if (length <= longest) return {{1, length}};
  const bool is_interleaved = std::get<Rows>(node.kind).interleaved;
  const std::int64_t best = std::min(longest / 2, kLongestOfFewCpuRows);
  for (std::int64_t piece = best; piece > best / 2; piece -= is_interleaved ? 1 : 8) {
    if (length % piece == 0) return {{length / piece, piece}};
  }
  // The remainder too must have at least two elements.
  const std::int64_t count = (length - 2) / best;
  return {{count, best}, {1, length - count * best}};
}

// Gapless room for the totals of `count` pieces of the last axis, in the order in which they come.
View add_totals(Graph& graph, DType dtype, const RowSpace& space, std::int64_t count) {
  Dims shape = space.shape;
  shape.back() = count;
  Dims order(shape.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  if (space.interleaved)
    std::rotate(order.begin() + space.kept - 1, order.begin() + space.kept, order.end());
  return {graph.add_temporary(element_count(shape) * itemsize(dtype)), 0, dtype, shape,
          dense_strides(shape, order)};
}

// The work on some pieces, which begin at an element and with a total of these numbers.
Node fold_pieces(Node node, const RowSpace& space, RowPieces pieces, std::int64_t first_element,
                 std::int64_t first_total, std::span<const View> totals) {
  keep_outputs(node, space, false);
  for_each_operand(node, [&](View& view) {
    const std::int64_t stride = view.strides.back();
    view.offset += first_element * stride * itemsize(view.dtype);
    view.shape.back() = pieces.count;
    view.strides.back() *= pieces.length;
    view.shape.push_back(pieces.length);
    view.strides.push_back(stride);
  });
  Program& program = std::get<Rows>(node.kind).program;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    View& view = node.outputs.emplace_back(totals[i]);
    view.offset += first_total * view.strides.back() * itemsize(view.dtype);
    view.shape.back() = pieces.count;
    view.shape.push_back(pieces.length);
    view.strides.push_back(0);
    const Instruction total{
        Instruction::Kind::input, view.dtype, {}, {static_cast<ValueId>(node.inputs.size() + i)}};
    program.outputs.push_back(static_cast<ValueId>(std::ranges::find(program.instructions, total) -
                                                   program.instructions.begin()));
  }
  prune_rows(node);
  return node;
}

// The work that is left, with the pieces' totals as its terms.
Node fold_totals(Node node, const RowSpace& space, std::span<const View> totals) {
  keep_outputs(node, space, true);
  const std::size_t first = node.inputs.size();
  add_row_inputs(node, totals);
  Rows& rows = std::get<Rows>(node.kind);
  for (std::size_t i = 0; i < totals.size(); ++i)
    rows.folds[i].term = rows.program.input(first + i, totals[i].dtype);
  prune_rows(node);
  for_each_operand(node, [&](View& view) { view.shape = totals[0].shape; });
  return node;
}

// Of a Rows whose axes are merged. One with several reduced axes has an output for each row.
RowSpace space_in(const Node& rows) {
  const Dims& shape = rows.outputs[0].shape;
  std::size_t kept = shape.size() - 1;
  for (const View& output : rows.outputs) {
    if (output.strides.back() != 0) continue;
    while (kept > 1 && output.strides[kept - 1] == 0) --kept;
  }
  return {shape, kept, std::get<Rows>(rows.kind).interleaved};
}

bool needs_splitting(const Node& node, DeviceKind device) {
  if (!std::holds_alternative<Rows>(node.kind)) return false;
  return space_in(node).length() > node.outputs[0].shape.back() ||
         node.outputs[0].shape.back() > longest_row(node, device);
}

// Appends the work on the pieces to the graph, and gives the work that is left.
Node add_pieces(Graph& graph, const Node& node, DeviceKind device) {
  const RowSpace space = space_in(node);
  const SmallVector<RowPieces, 2> cuts = cut_row(node, device);
  const Rows& rows = std::get<Rows>(node.kind);
  std::vector<View> totals;
  for (const Rows::Fold& fold : rows.folds) {
    totals.push_back(add_totals(graph, rows.program.dtype_of(fold.term), space,
                                cuts[0].count + std::ssize(cuts) - 1));
  }
  graph.nodes.push_back(fold_pieces(node, space, cuts[0], 0, 0, totals));
  if (cuts.size() > 1) {
    graph.nodes.push_back(
        fold_pieces(node, space, cuts[1], cuts[0].count * cuts[0].length, cuts[0].count, totals));
  }
  Node rest = fold_totals(node, space, totals);
  merge_row_axes(rest, space.kept);
  return rest;
}

}  // namespace

std::int64_t least_split_size(DeviceKind device) {
  return device == DeviceKind::cpu ? 1 << 15 : 1 << 20;
}

RowFit fit_of(const Node& rows, std::size_t kept, DeviceKind device, std::size_t most_operands) {
  const RowSpace space{rows.outputs[0].shape, kept, std::get<Rows>(rows.kind).interleaved};
  const std::int64_t length = space.shape.back();
  const std::int64_t side_by_side = space.shape[kept - 1];
  const std::int64_t longest = longest_row(rows, device);
  if (longest == 0 || (space.interleaved && side_by_side < kFewestInterleavedRows))
    return RowFit::none;
  if (device == DeviceKind::cpu && space.interleaved &&
      element_count(space.shape) < kMostCachedColumnElements && is_one_pass(rows, space)) {
    return RowFit::none;
  }
  if (space.shape.size() == kept + 1 && length <= longest) {
    const bool is_slow =
        device == DeviceKind::cpu && kept > 1 && side_by_side * length < kSmallestCpuGroup;
    return is_slow ? RowFit::none : RowFit::held;
  }
  const std::size_t operands =
      rows.outputs.size() + rows.inputs.size() + std::get<Rows>(rows.kind).folds.size();
  const bool splits = element_count(space.shape) >= least_split_size(device) &&
                      length >= kShortestPiece && operands <= most_operands &&
                      is_one_pass(rows, space);
  return splits ? RowFit::split : RowFit::none;
}

void split_long_rows(Graph& graph, DeviceKind device) {
  const auto is_split = [&](const Node& node) { return needs_splitting(node, device); };
  if (std::ranges::none_of(graph.nodes, is_split)) return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    while (is_split(node)) node = add_pieces(graph, node, device);
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace nk::graph
