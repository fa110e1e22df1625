#include "ops/graphs/reshaped_writes.h"

#include <algorithm>

#include "core/overlap.h"
#include "core/support/error.h"
#include "graph/subview.h"

namespace nk {
namespace {

using graph::View;

bool can_merge(const View& view, std::size_t outer, std::size_t inner) {
  return view.strides[outer] == view.strides[inner] * view.shape[inner];
}

// `traced` with the axes merged that `given` lets a reshape merge too.
View merged_as_both_allow(const View& traced, const View& given) {
  View merged{traced.block, traced.offset, traced.dtype};
  std::int64_t outer = -1;
  for (const std::int64_t axis : memory_order(traced.shape, traced.strides)) {
    if (traced.shape[axis] == 1) continue;
    if (outer < 0 || !can_merge(traced, outer, axis) || !can_merge(given, outer, axis)) {
      merged.shape.push_back(1);
      merged.strides.push_back(0);
    }
    merged.shape.back() *= traced.shape[axis];
    merged.strides.back() = traced.strides[axis];
    outer = axis;
  }
  return merged;
}

// Whether a reshape can merge neighbouring axes of `given` that it cannot of `traced`.
bool merges_more(const View& given, const View& traced) {
  std::optional<std::size_t> outer;
  for (std::size_t axis = 0; axis < given.shape.size(); ++axis) {
    if (given.shape[axis] == 1) continue;
    if (outer && can_merge(given, *outer, axis) && !can_merge(traced, *outer, axis)) return true;
    outer = axis;
  }
  return false;
}

bool is_row_major_copy(const graph::Node& node) {
  const auto* map = std::get_if<Map>(&node.kind);
  const View& output = node.outputs[0];
  return map != nullptr && node.inputs.size() == 1 &&
         map->program == cast_program(output.dtype, output.dtype) &&
         is_same_view(output, {output.block, 0, output.dtype, output.shape,
                               contiguous_strides(output.shape)});
}

bool is_nested(const View& view) { return has_nested_strides(array_of(view, kCpu, {})); }

}  // namespace

ReshapedWrites::ReshapedWrites(const graph::Graph& graph) {
  find_views(graph);
  find_copies(graph);
}

void ReshapedWrites::find_views(const graph::Graph& graph) {
  std::vector<const View*> argument_in(graph.blocks.size());
  for (const View& argument : graph.arguments) {
    if (argument.size() > 0 && is_nested(argument)) argument_in[argument.block] = &argument;
  }
  for (const graph::Node& node : graph.nodes) {
    // It merges axes by itself, where it can.
    if (std::holds_alternative<Softmax>(node.kind)) continue;
    for (const View& output : node.outputs) {
      const View* argument = argument_in[output.block];
      if (argument == nullptr || is_slice_of(output, *argument)) continue;
      std::vector<View>& views = views_[output.block];
      if (views.empty() || views.back() != output) views.push_back(output);
    }
  }
}

void ReshapedWrites::find_copies(const graph::Graph& graph) {
  // By block, of the nodes after the one at hand.
  std::vector<bool> is_needed = graph.escaping_blocks();
  std::vector<bool> has_live_write(graph.blocks.size());
  std::vector<const View*> dead_write(graph.blocks.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const graph::BlockId block = node->outputs[0].block;
    if (dead_write[block] != nullptr && !has_live_write[block] && is_row_major_copy(*node) &&
        !is_slice_of(*dead_write[block], node->outputs[0]) &&
        graph.blocks[node->inputs[0].block].role == graph::Block::Role::argument) {
      copies_.emplace(node->inputs[0].block,
                      WastedCopy{node->inputs[0], node->outputs[0], *dead_write[block]});
    }
    const bool is_live =
        std::ranges::any_of(node->outputs, [&](const View& v) { return is_needed[v.block]; });
    for (const View& output : node->outputs) {
      if (is_live) has_live_write[output.block] = true;
      if (!is_live) dead_write[output.block] = &output;
    }
    if (!is_live) continue;
    for (const View& input : node->inputs) is_needed[input.block] = true;
  }
}

void ReshapedWrites::check(std::size_t position, const View& traced, const Array& given) const {
  const View layout{traced.block, 0, given.dtype(), given.shape(), given.strides()};
  const auto refuse = [&](const char* then, const char* now) {
    fail<ValueError>("graph: the function writes to a reshape of array ", position, ", which is ",
                     then, " for the traced element strides ", traced.strides, ", but ", now,
                     " for ", given.strides(),
                     "; trace it again with this array, or use nk.compile");
  };
  if (const auto found = views_.find(traced.block); found != views_.end()) {
    const View merged = merged_as_both_allow(traced, layout);
    for (const View& view : found->second) {
      if (!is_slice_of(view, merged)) refuse("a view", "a copy");
    }
  }
  for (auto [it, end] = copies_.equal_range(traced.block); it != end && is_nested(traced); ++it) {
    const auto& [source, copy, write] = it->second;
    const std::optional<View> moved = relocate(source, traced, layout);
    if (moved && merges_more(*moved, source) &&
        is_slice_of(write, merged_as_both_allow(copy, *moved)))
      refuse("a copy", "a view");
  }
}

}  // namespace nk
