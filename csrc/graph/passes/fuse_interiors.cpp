#include <algorithm>
#include <array>
#include <optional>

#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"
#include "graph/passes/row_fit.h"
#include "graph/passes/row_program.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How far apart the map and the reduction may stand, which keeps long traces linear.
constexpr std::size_t kInteriorLookBack = 16;
// A smaller array is read again from the caches in less time than its border's kernels take.
constexpr std::int64_t kLeastInteriorBytes = 2 << 20;
// The border is at most this part of the array.
constexpr std::int64_t kBorderDivisor = 8;

// A reduction of a whole array, as one for each of some boxes and one of their totals.
class BoxedReduction {
 public:
  // The totals lie in block `totals`.
  BoxedReduction(const Node& whole, BlockId totals)
      : whole_(whole), reduce_(std::get<Reduce>(whole.kind)), totals_(totals) {}

  DType dtype() const { return reduce_.element.dtype_of(reduce_.element.outputs[0]); }

  Node part(const Box& box, std::int64_t number) const {
    Node node{Reduce{reduce_.reduction, reduce_.element, cast_program(dtype(), dtype())},
              {total(number)},
              {},
              whole_.scalars};
    for (const View& input : whole_.inputs) node.inputs.push_back(part_of(input, box));
    return node;
  }

  Node of_totals(std::int64_t count) const {
    View totals = total(0);
    totals.shape.push_back(count);
    totals.strides.push_back(1);
    return {Reduce{reduce_.reduction, cast_program(dtype(), dtype()), reduce_.finish},
            whole_.outputs,
            {totals},
            whole_.scalars};
  }

 private:
  View total(std::int64_t number) const {
    const Dims& shape = whole_.outputs[0].shape;
    return {totals_, number * itemsize(dtype()), dtype(), shape, Dims(shape.size(), 0)};
  }

  const Node& whole_;
  const Reduce& reduce_;
  BlockId totals_;
};

bool reduces_large_array(const Node& node) {
  const auto* reduce = std::get_if<Reduce>(&node.kind);
  return reduce != nullptr && node.outputs.size() == 1 && node.outputs[0].size() == 1 &&
         bytes_of(node.inputs[0]) >= kLeastInteriorBytes && suits_rows(node) &&
         !reduces_mask(node) &&
         reduce->element.dtype_of(reduce->element.outputs[0]) != DType::bool_;
}

// One Rows for a map and a reduction whose input `link` is the map's first output.
std::optional<Node> join_with_map(const Node& map, const Node& reduction, std::size_t link,
                                  const Setting& setting) {
  for (const View& output : map.outputs) {
    for (const View& input : reduction.inputs) {
      if (input.block != output.block && setting.may_share(input, output)) return std::nullopt;
    }
  }
  const auto [space, aligned] = space_of(reduction);
  const std::optional<Node> moved = align(map, 0, aligned.inputs[link], space);
  if (!moved) return std::nullopt;
  std::optional<Node> rows = join_as_rows(
      std::array{&*moved, &aligned}, space, [](const View&) { return true; },
      setting.most_operands);
  if (!rows) return std::nullopt;
  const std::size_t kept = merge_row_axes(*rows, space.kept);
  return fit_of(*rows, kept, setting.device, setting.most_operands) == RowFit::none ? std::nullopt
                                                                                    : rows;
}

// Tries to do the inside of the reduction in the map at `position`. If so, adds the rest of it.
bool fuse_interior(Graph& graph, std::size_t position, const Node& whole, const Setting& setting) {
  std::vector<Node>& nodes = graph.nodes;
  if (!is_movable_map(nodes[position])) return false;
  const View& written = nodes[position].outputs[0];
  const auto link = std::ranges::find(whole.inputs, written.block, &View::block);
  if (link == whole.inputs.end()) return false;
  const std::int64_t border = link->size() - written.size();
  if (border <= 0 || border > link->size() / kBorderDivisor) return false;
  const std::optional<Meeting> meeting = meet(*link, written);
  if (!meeting || meeting->is_empty || part_of(*link, meeting->box).size() != written.size())
    return false;

  const BoxedReduction boxed(whole, static_cast<BlockId>(graph.blocks.size()));
  const Node inside = boxed.part(meeting->box, 0);
  for (std::size_t i = position + 1; i < nodes.size(); ++i) {
    if (setting.must_keep_order(nodes[i], inside)) return false;
  }
  std::optional<Node> rows =
      join_with_map(nodes[position], inside, link - whole.inputs.begin(), setting);
  if (!rows) return false;
  nodes[position] = *std::move(rows);
  std::int64_t count = 1;
  for (const Box& box : without({Box::around(*link)}, meeting->box))
    nodes.push_back(boxed.part(box, count++));
  nodes.push_back(boxed.of_totals(count));
  graph.add_temporary(count * itemsize(boxed.dtype()));
  return true;
}

}  // namespace

void fuse_interiors(Graph& graph, const Setting& setting) {
  if (std::ranges::none_of(graph.nodes, reduces_large_array)) return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const std::size_t end = graph.nodes.size();
    const std::size_t reach = reduces_large_array(node) ? std::min(end, kInteriorLookBack) : 0;
    bool is_fused = false;
    for (std::size_t back = 1; back <= reach && !is_fused; ++back)
      is_fused = fuse_interior(graph, end - back, node, setting);
    if (!is_fused) graph.nodes.push_back(std::move(node));
  }
  split_long_rows(graph, setting.device);
}

}  // namespace nk::graph
