#include "graph/format/verify.h"

#include <algorithm>
#include <cstdlib>

#include "core/check_shape.h"
#include "core/overlap.h"

namespace nk {
namespace {

using graph::Block;
using graph::Graph;
using graph::ScalarSource;
using graph::Symbol;
using graph::View;

constexpr std::int64_t kLargestBlock = std::int64_t{1} << 40;

void verify_view(const Graph& graph, const View& view) {
  require(view.block < graph.blocks.size(), "there is no block ", view.block);
  require(view.shape.size() == view.strides.size(), "shape ", view.shape, " and strides ",
          view.strides, " differ in rank");
  // Products and gathers add axes of their own to their callers' 16.
  require(view.shape.size() <= 2 * kMaxRank, "shape ", view.shape, " has too many axes");
  std::int64_t size = itemsize(view.dtype);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t extent = view.shape[axis];
    const std::int64_t stride = view.strides[axis];
    require(extent >= 0 && !__builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size),
            "shape ", view.shape, " is impossible");
    require(extent <= 1 ||
                (stride >= -kLargestBlock / (extent - 1) && stride <= kLargestBlock / (extent - 1)),
            "strides ", view.strides, " are too large for shape ", view.shape);
  }
  const std::int64_t bytes = graph.blocks[view.block].bytes;
  const std::int64_t item = itemsize(view.dtype);
  const auto [lowest, highest] = view.size() == 0 ? Reach{0, -1} : reach(view.shape, view.strides);
  require(view.offset >= 0 && view.offset <= bytes && view.offset + lowest * item >= 0 &&
              view.offset + (highest + 1) * item <= bytes,
          "a view of shape ", view.shape, " and strides ", view.strides, " at byte ", view.offset,
          " reaches outside the ", bytes, " bytes of block ", view.block);
  require(view.offset % item == 0, "byte ", view.offset, " is not aligned for ", view.dtype);
}

void verify_blocks(const Graph& graph) {
  for (graph::BlockId id = 0; id < graph.blocks.size(); ++id) {
    const auto [role, bytes] = graph.blocks[id];
    require(bytes >= 0 && bytes < kLargestBlock, "block ", id, " has an impossible size of ", bytes,
            " bytes");
    const auto contents = graph.contents.find(id);
    const std::int64_t stored = contents == graph.contents.end() ? -1 : contents->second.size();
    const bool is_stored = role == Block::Role::captured || role == Block::Role::constant;
    require(stored == (is_stored ? bytes : -1), "the values stored for block ", id,
            " are missing or of the wrong size");
  }
  require(graph.contents.empty() || graph.contents.rbegin()->first < graph.blocks.size(),
          "values are stored for a block that does not exist");

  // Argument blocks come first, numbered in the order of their first arguments.
  std::vector<std::int64_t> widest_item;
  for (const View& argument : graph.arguments) {
    verify_view(graph, argument);
    check_shape("argument", argument.shape, argument.dtype);
    require(argument.block <= widest_item.size(), "the arguments' blocks are out of order");
    if (argument.block == widest_item.size()) widest_item.push_back(1);
    widest_item[argument.block] = std::max(widest_item[argument.block], itemsize(argument.dtype));
  }
  for (graph::BlockId id = 0; id < graph.blocks.size(); ++id) {
    require((graph.blocks[id].role == Block::Role::argument) == (id < widest_item.size()), "block ",
            id, " has the wrong role");
  }
  // The caller's memory is aligned only for its own dtype.
  for (const graph::Node& node : graph.nodes) {
    for (const std::vector<View>* views : {&node.outputs, &node.inputs}) {
      for (const View& view : *views) {
        require(view.block >= widest_item.size() || itemsize(view.dtype) <= widest_item[view.block],
                "an argument is used as the wider dtype ", view.dtype);
      }
    }
  }
}

void verify_symbols(const Graph& graph) {
  for (std::size_t i = 0; i < graph.symbols.size(); ++i) {
    const Symbol& symbol = graph.symbols[i];
    if (symbol.kind == Symbol::Kind::argument) continue;
    require(is_float(real_dtype(symbol.dtype)) &&
                (symbol.kind == Symbol::Kind::constant || std::ranges::max(symbol.args) < i),
            "symbol ", i, " must be a float made of earlier symbols");
  }
  for (const graph::Pin& pin : graph.pins) {
    require(pin.symbol < graph.symbols.size(), "there is no symbol ", pin.symbol);
    require(!is_complex(graph.symbols[pin.symbol].dtype), "a pinned symbol must be real");
  }
}

void verify_operands(const Graph& graph, const graph::Node& node) {
  for (const View& output : node.outputs) {
    verify_view(graph, output);
    const Block::Role role = graph.blocks[output.block].role;
    require(role == Block::Role::temporary || role == Block::Role::argument,
            "it writes to stored values");
    require(output.size() > 0, "its output is empty");
    // Bounds the work of the exact test, which lists the elements of interleaved strides.
    constexpr std::int64_t kMostListed = 1 << 24;
    const Array array = array_of(output, kCpu, {});
    require(!(output.size() <= kMostListed ? overlaps_itself(array) : !has_nested_strides(array)),
            "its output overlaps itself");
  }
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    verify_view(graph, node.inputs[i]);
    verify_view(graph, footprint(node, i));
    require(footprint(node, i).size() > 0, "input ", i, " is empty");
  }
  for (const ScalarSource& scalar : node.scalars) {
    require(scalar.is_constant() ||
                (scalar.kind == ScalarSource::Kind::symbol && scalar.source < graph.symbols.size()),
            "a scalar has no source");
  }
}

// What a node's kind promises a back end. Its views are known to lie within their blocks.
void verify_node(const graph::Node& node) {
  Verifier verifier{.scalars = node.scalars.size()};
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const View& output = node.outputs[i];
    verifier.outputs.push_back({output.dtype, output.shape, output.strides});
    for (std::size_t j = 0; j < i; ++j)
      require(!may_overlap(output, node.outputs[j]), "its outputs overlap");
  }
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    using enum Verifier::Overlap;
    const View& input = node.inputs[i];
    verifier.inputs.push_back({input.dtype, input.shape, input.strides});
    Verifier::Overlap overlap = none;
    for (const View& output : node.outputs) {
      if (may_overlap(footprint(node, i), output))
        overlap = std::max(overlap, is_same_view(input, output) ? same_elements : other);
    }
    verifier.overlaps.push_back(overlap);
  }
  verify(node.kind, verifier);
}

void verify_results(const Graph& graph) {
  std::vector<View> handed_over = graph.results;
  for (const graph::Check& check : graph.checks) {
    require(check.verdict.dtype == DType::bool_ && check.verdict.shape.empty(),
            "a check needs a 0-d bool");
    handed_over.push_back(check.verdict);
  }
  std::vector<bool> is_taken(graph.blocks.size());
  for (const View& view : handed_over) {
    verify_view(graph, view);
    check_shape("result", view.shape, view.dtype);
    const Block& block = graph.blocks[view.block];
    require(block.role == Block::Role::temporary && !is_taken[view.block] &&
                block.bytes == view.size() * itemsize(view.dtype) &&
                (view.size() == 0 || array_of(view, kCpu, {}).is_dense()),
            "the result in block ", view.block, " must fill a temporary block of its own");
    is_taken[view.block] = true;
  }
}

}  // namespace

std::vector<graph::BlockId> blocks_read_unwritten(const Graph& graph) {
  std::vector<graph::BlockId> found;
  std::vector<bool> is_seen(graph.blocks.size());
  const auto read = [&](const View& view) {
    if (!is_seen[view.block] && graph.blocks[view.block].role == Block::Role::temporary &&
        view.size() > 0) {
      found.push_back(view.block);
    }
    is_seen[view.block] = true;
  };
  for (const graph::Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, read);
    if (reads_output(node.kind)) read(node.outputs[0]);
    for (const View& output : node.outputs) is_seen[output.block] = true;
  }
  std::ranges::for_each(graph.results, read);
  for (const graph::Check& check : graph.checks) read(check.verdict);
  return found;
}

void verify(const Graph& graph) {
  verify_blocks(graph);
  verify_symbols(graph);
  verify_results(graph);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    try {
      verify_operands(graph, graph.nodes[i]);
      verify_node(graph.nodes[i]);
    } catch (const Error& error) {
      fail<ValueError>("operation ", i, ": ", error.what());
    }
  }
  if (const std::vector<graph::BlockId> blocks = blocks_read_unwritten(graph); !blocks.empty())
    fail<ValueError>("block ", blocks[0], " is read before anything writes to it");
}

}  // namespace nk
