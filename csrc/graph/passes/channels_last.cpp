#include <algorithm>
#include <numeric>
#include <optional>

#include "graph/passes/passes.h"

namespace nk::graph {
namespace {

// With fewer, vectors are better filled along the rows.
constexpr std::int64_t kFewestChannels = 16;

// A block that holds row-major images.
struct Planes {
  DType dtype;
  std::int64_t channels;
  std::int64_t pixels;
};

std::optional<Planes> planes_of(const View& view, const Block& block) {
  if (view.shape.size() != 4 || view.size() * itemsize(view.dtype) != block.bytes)
    return std::nullopt;
  const Planes planes{view.dtype, view.shape[1], view.shape[2] * view.shape[3]};
  if (planes.channels < kFewestChannels || planes.pixels == 1 || view.strides[1] != planes.pixels)
    return std::nullopt;
  return planes;
}

// The view's strides once the channels are innermost, unless it steps from one plane into the next.
std::optional<Dims> strides_with_channels_last(const View& view, const Planes& planes) {
  if (view.offset != 0 || view.dtype != planes.dtype) return std::nullopt;
  Dims strides = view.strides;
  std::int64_t last_pixel = 0;
  std::int64_t last_channel = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t stride = view.shape[axis] > 1 ? strides[axis] : 0;
    if (stride < 0) return std::nullopt;
    const std::int64_t pixel = stride % planes.pixels;
    const std::int64_t channel = stride / planes.pixels % planes.channels;
    last_pixel += (view.shape[axis] - 1) * pixel;
    last_channel += (view.shape[axis] - 1) * channel;
    strides[axis] = stride + pixel * (planes.channels - 1) - channel * (planes.pixels - 1);
  }
  if (last_pixel >= planes.pixels || last_channel >= planes.channels) return std::nullopt;
  return strides;
}

template <class Visit>
void for_each_view(Graph& graph, const Visit& visit) {
  for (Node& node : graph.nodes) {
    for (View& view : node.outputs) visit(node, view);
    for (View& view : node.inputs) visit(node, view);
  }
}

bool is_broadcast(const View& view) {
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] == 0) return true;
  }
  return false;
}

bool is_image_of_convolution(const Node& node, const View& view) {
  const auto* convolution = std::get_if<Convolution>(&node.kind);
  if (convolution == nullptr) return false;
  const bool gives_filter = convolution->pass == Convolution::Pass::backward_filter;
  return &view == node.inputs.data() ||
         &view == (gives_filter ? &node.inputs[1] : &node.outputs[0]);
}

// Blocks that should share one memory order, since kernels walk through them side by side.
class Families {
 public:
  explicit Families(Graph& graph) : parents_(graph.blocks.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    const Node* last_node = nullptr;
    BlockId last_block = 0;
    for_each_view(graph, [&](const Node& node, const View& view) {
      const bool is_reduced =
          std::holds_alternative<Reduce>(node.kind) && &view == node.outputs.data();
      if (std::holds_alternative<Convolution>(node.kind) || is_reduced || is_broadcast(view))
        return;
      if (last_node == &node) parents_[of(view.block)] = of(last_block);
      last_node = &node;
      last_block = view.block;
    });
  }

  BlockId of(BlockId block) {
    while (parents_[block] != block) block = parents_[block] = parents_[parents_[block]];
    return block;
  }

 private:
  std::vector<BlockId> parents_;
};

}  // namespace

void put_channels_last(Graph& graph) {
  const auto convolves = [](const Node& n) { return std::holds_alternative<Convolution>(n.kind); };
  if (std::ranges::none_of(graph.nodes, convolves)) return;
  std::vector<std::optional<Planes>> planes(graph.blocks.size());
  const std::vector<bool> escapes = graph.escaping_blocks();
  Families families(graph);
  std::vector<bool> moves(graph.blocks.size());
  for_each_view(graph, [&](const Node& node, const View& view) {
    if (!escapes[view.block] && !planes[view.block])
      planes[view.block] = planes_of(view, graph.blocks[view.block]);
    if (is_image_of_convolution(node, view)) moves[families.of(view.block)] = true;
  });
  for_each_view(graph, [&](const Node& node, const View& view) {
    const bool takes_any_order =
        is_image_of_convolution(node, view) || std::holds_alternative<Map>(node.kind) ||
        std::holds_alternative<Reduce>(node.kind) || std::holds_alternative<Pooling>(node.kind);
    if (!takes_any_order || !planes[view.block] ||
        !strides_with_channels_last(view, *planes[view.block])) {
      moves[families.of(view.block)] = false;
    }
  });
  for_each_view(graph, [&](const Node&, View& view) {
    if (moves[families.of(view.block)])
      view.strides = *strides_with_channels_last(view, *planes[view.block]);
  });
}

}  // namespace nk::graph
