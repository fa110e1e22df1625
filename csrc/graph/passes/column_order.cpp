#include <algorithm>
#include <optional>

#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"
#include "graph/passes/row_space.h"

namespace nk::graph {
namespace {

// Elements that lie so far apart are loaded one by one, and waste most of each cache line.
constexpr std::int64_t kScatteredBytes = 32;
// A smaller matrix is in the nearest cache in either order.
constexpr std::int64_t kLeastTurnedBytes = 64 << 10;
// Costs are counted in scattered elements. A map that transposes, and a product that packs the
// other way, lose less for each.
constexpr std::int64_t kTransposedForOneScattered = 2;
constexpr std::int64_t kPackedForOneScattered = 8;

// 0 for a view of one element.
std::int64_t least_step(const View& view) {
  const std::optional<std::size_t> axis = fastest_axis(view);
  return axis ? std::abs(view.strides[*axis]) : 0;
}

bool is_scattered(const View& view) {
  return least_step(view) * itemsize(view.dtype) >= kScatteredBytes;
}

// A block, seen as a row-major matrix.
struct BlockMatrix {
  DType dtype;
  std::int64_t rows;
  std::int64_t columns;
  // Of its uses, as it lies and in column order.
  std::int64_t cost = 0;
  std::int64_t turned_cost = 0;
  bool can_turn = true;

  View whole(BlockId block) const { return {block, 0, dtype, {rows, columns}, {columns, 1}}; }
  View turned_whole(BlockId block) const { return {block, 0, dtype, {rows, columns}, {1, rows}}; }

  // The view once the columns are gapless, unless it steps from one row into the next.
  std::optional<View> turned(View view) const {
    const std::int64_t item = itemsize(dtype);
    if (view.dtype != dtype || view.offset % item != 0) return std::nullopt;
    const auto move = [&](std::int64_t step) { return step / columns + step % columns * rows; };
    std::int64_t lowest = view.offset / item % columns;
    std::int64_t highest = lowest;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      const std::int64_t reach = (view.shape[axis] - 1) * (view.strides[axis] % columns);
      (reach < 0 ? lowest : highest) += reach;
      view.strides[axis] = move(view.strides[axis]);
    }
    if (lowest < 0 || highest >= columns) return std::nullopt;
    view.offset = move(view.offset / item) * item;
    return view;
  }

  // Whether the node gives all its elements one value, and so knows no order.
  bool is_filled_by(const Node& node, const View& view) const {
    return node.inputs.empty() && is_movable_map(node) && view.dtype == dtype &&
           view.size() == rows * columns;
  }

  void count_use(const Node& node, const View& view) {
    if (is_filled_by(node, view)) return;
    const bool is_product = std::holds_alternative<Gemm>(node.kind);
    const std::optional<View> moved = turned(view);
    if (!moved || !(is_product || std::holds_alternative<Map>(node.kind) ||
                    std::holds_alternative<Reduce>(node.kind))) {
      can_turn = false;
      return;
    }
    const std::int64_t elements = distinct_bytes(view) / itemsize(dtype);
    if (is_scattered(view)) cost += elements;
    if (is_scattered(*moved)) {
      turned_cost += elements;
    } else if (fastest_axis(*moved) != fastest_axis(view)) {
      turned_cost += elements / (is_product ? kPackedForOneScattered : kTransposedForOneScattered);
    }
  }
};

// For each block of which some node takes a column, the matrix that has such columns.
std::vector<std::optional<BlockMatrix>> find_matrices(const Graph& graph) {
  std::vector<std::optional<BlockMatrix>> matrices(graph.blocks.size());
  for (const Node& node : graph.nodes) {
    for_each_operand(node, [&](const View& view) {
      std::optional<BlockMatrix>& matrix = matrices[view.block];
      const std::int64_t bytes = graph.blocks[view.block].bytes;
      if (matrix || bytes < kLeastTurnedBytes || !is_scattered(view)) return;
      const std::int64_t row_bytes = least_step(view) * itemsize(view.dtype);
      if (bytes % row_bytes == 0) matrix = {view.dtype, bytes / row_bytes, least_step(view)};
    });
  }
  return matrices;
}

// Whether all of the block may be read, as the gaps of a strided argument may not.
bool is_dense_argument(const Graph& graph, BlockId block) {
  return std::ranges::any_of(graph.arguments, [&](const View& view) {
    return view.block == block && bytes_of(view) == graph.blocks[block].bytes &&
           array_of(view, kCpu, {}).is_dense();
  });
}

}  // namespace

void put_columns_in_order(Graph& graph) {
  std::vector<std::optional<BlockMatrix>> matrices = find_matrices(graph);
  if (std::ranges::none_of(matrices, [](const auto& m) { return m.has_value(); })) return;
  for (const Node& node : graph.nodes) {
    for_each_operand(node, [&](const View& view) {
      if (auto& matrix = matrices[view.block]) matrix->count_use(node, view);
    });
  }

  const std::vector<int> writers = graph.writer_counts();
  const std::vector<bool> escapes = graph.escaping_blocks();
  std::vector<BlockId> homes(matrices.size());
  std::vector<Node> copies_in;
  std::vector<Node> copies_out;
  for (BlockId block = 0; block < homes.size(); ++block) {
    std::optional<BlockMatrix>& matrix = matrices[block];
    if (!matrix) continue;
    const bool is_ours = graph.blocks[block].role == Block::Role::temporary;
    const std::int64_t copying = escapes[block] ? matrix->rows * matrix->columns : 0;
    // The caller's memory must show each write, even if the run then fails.
    if (!matrix->can_turn || 2 * (matrix->turned_cost + copying) >= matrix->cost ||
        (!is_ours && (writers[block] > 0 || !is_dense_argument(graph, block)))) {
      matrix.reset();
      continue;
    }
    homes[block] = escapes[block] ? graph.add_temporary(graph.blocks[block].bytes) : block;
    if (!escapes[block]) continue;
    const Map copy{cast_program(matrix->dtype, matrix->dtype)};
    const View outer = matrix->whole(block);
    const View inner = matrix->turned_whole(homes[block]);
    if (is_ours) {
      copies_out.push_back({copy, {outer}, {inner}});
    } else {
      copies_in.push_back({copy, {inner}, {outer}});
    }
  }
  for (Node& node : graph.nodes) {
    for_each_operand(node, [&](View& view) {
      const std::optional<BlockMatrix>& matrix = matrices[view.block];
      if (!matrix) return;
      if (!matrix->is_filled_by(node, view)) view = matrix->turned(view).value();
      view.block = homes[view.block];
    });
  }
  graph.nodes.insert(graph.nodes.begin(), copies_in.begin(), copies_in.end());
  graph.nodes.insert(graph.nodes.end(), copies_out.begin(), copies_out.end());
}

}  // namespace nk::graph
