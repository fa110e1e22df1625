#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "core/array.h"
#include "core/operations/operation.h"
#include "core/operations/random_stream.h"
#include "graph/scalar_source.h"

// A graph is a list of the same operation descriptions that eager calls launch, in order, over
// numbered blocks of memory. Views and in-place updates need nothing of their own: they are offsets
// into a block, and writes to it. It names no device.

namespace nk::graph {

using BlockId = std::uint32_t;

struct Block {
  enum class Role : std::uint8_t {
    temporary,
    // The memory of one argument, or of several that overlap.
    argument,
    // Memory that the function closes over, read again at every call.
    captured,
    // Never changes, so that work on it can be done once.
    constant,
  };

  Role role = Role::temporary;
  std::int64_t bytes = 0;

  auto fields() const { return std::tie(role, bytes); }
};

struct View {
  BlockId block = 0;
  // In bytes, to the first element.
  std::int64_t offset = 0;
  DType dtype{};
  Dims shape;
  Dims strides;

  std::int64_t size() const { return element_count(shape); }
  auto fields() const { return std::tie(block, offset, dtype, shape, strides); }
  bool operator==(const View&) const = default;
};

// Arithmetic on the scalar arguments, done on the host at each call.
struct Symbol {
  enum class Kind : std::uint8_t {
    argument,
    constant,
    add,
    subtract,
    multiply,
    divide,
    pow,
    // A part of the first operand.
    real,
    imag,
    // The number whose parts are the operands.
    complex,
  };

  Kind kind{};
  // The value is rounded to this. Only an argument may be other than a float or a complex number.
  DType dtype{};
  // The position among the scalar arguments, or two earlier symbols.
  std::array<std::uint32_t, 2> args{};
  // A constant's float64.
  std::uint64_t bits = 0;

  auto fields() const { return std::tie(kind, dtype, args, bits); }
};

// A symbol whose value Python looked at while tracing, so that the graph holds for that value
// alone.
struct Pin {
  std::uint32_t symbol = 0;
  // As a kernel would be given it, in the symbol's dtype.
  std::uint64_t bits = 0;

  auto fields() const { return std::tie(symbol, bits); }
};

// One launch. Operands have their caller's axes: `normalize` has not been applied.
struct Node {
  Operation::Kind kind;
  std::vector<View> outputs;
  std::vector<View> inputs;
  std::vector<ScalarSource> scalars;

  auto fields() const { return std::tie(kind, outputs, inputs, scalars); }
  bool operator==(const Node&) const = default;
};

// A check on values that only a run can make: a ValueError unless the 0-d bool is true.
struct Check {
  View verdict;
  std::string message;

  auto fields() const { return std::tie(verdict, message); }
};

struct StreamUse {
  std::shared_ptr<RandomStream> stream;
  // How far each call advances it.
  std::uint64_t blocks = 0;
};

struct Graph {
  std::vector<Block> blocks;
  std::vector<View> arguments;
  std::vector<Symbol> symbols;
  std::vector<Pin> pins;
  std::vector<Node> nodes;
  // Each fills a temporary block of its own, which is handed to the caller.
  std::vector<View> results;
  std::vector<Check> checks;

  // The bytes of each captured or constant block that nodes do not compute, as uint8.
  std::map<BlockId, Array> contents;
  // Only in a graph that is ready to be saved: a block that is listed here consists of these
  // pieces of its contents (see graph/packing.h).
  std::map<BlockId, std::vector<View>> pieces;
  std::vector<StreamUse> streams;

  BlockId add_temporary(std::int64_t bytes);
  // For each block, whether anything outside the nodes can see it after a run.
  std::vector<bool> escaping_blocks() const;
  // For each block, how many of the nodes' outputs lie in it.
  std::vector<int> writer_counts() const;

  // All that is plain data.
  auto fields() const { return std::tie(blocks, arguments, symbols, pins, nodes, results, checks); }
};

// The view as an array of the block that starts at `start`.
Array array_of(const View& view, Device device, Buffer start,
               std::shared_ptr<void> owner = nullptr);

// Every element that the node may read through input `i`: for a gather's source, more than its
// view.
View footprint(const Node& node, std::size_t i);

// The bytes from the lowest to the highest element of a view, within its block.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool meets(const Span& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};
Span span_of(const View& view);

// By the spans that they reach, so interleaved views count too.
bool may_overlap(const View& a, const View& b);
// Whether each index names the same element in both.
inline bool is_same_view(const View& a, const View& b) {
  if (a.block != b.block || a.offset != b.offset || a.dtype != b.dtype || a.shape != b.shape)
    return false;
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}
// Whether the order of two nodes matters.
bool conflict(const Node& a, const Node& b);

// Calls `visit` with each output of the node, then each input.
template <class AnyNode, class Visit>
void for_each_operand(AnyNode& node, Visit&& visit) {
  for (auto& view : node.outputs) visit(view);
  for (auto& view : node.inputs) visit(view);
}

// Keeps the nodes for whose position `keeps` is true, in place. It is asked in order, and may
// change any node. Those kept so far have then moved to the front.
template <class Keeps>
void filter_nodes(std::vector<Node>& nodes, Keeps keeps) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!keeps(i)) continue;
    if (count != i) nodes[count] = std::move(nodes[i]);
    ++count;
  }
  nodes.resize(count);
}

}  // namespace nk::graph
