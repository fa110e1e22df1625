#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/operations/step_costs.h"
#include "graph/graph.h"

namespace nk::graph {

// In place of a node's position.
inline constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

inline bool is_map(const Node& node) { return std::holds_alternative<Map>(node.kind); }

// The program that a map or a reduction runs on each element; null for other nodes.
const Program* element_program(const Node& node);

// Whether it is a reduction of one array of bools. Alone, those have faster kernels of their own.
inline bool reduces_mask(const Node& node) {
  return std::holds_alternative<Reduce>(node.kind) && node.inputs.size() == 1 &&
         node.inputs[0].dtype == DType::bool_;
}

// Builds one program out of those of several nodes over one index space. It copies only what a
// value needs, and each operand, scalar and instruction once. Small constant powers become
// products, with a square root if they end in a half.
class Splicer {
 public:
  // The value `root` of the node's element program. An input that is one of the outputs of
  // `producer`, a map, is computed instead of loaded.
  ValueId splice(const Node& node, ValueId root, const Node* producer = nullptr);
  // The same, for a splicer that began with the program, inputs and scalars of a map that has these
  // outputs, and so computes them already.
  ValueId append(const Node& node, ValueId root, std::span<const View> outputs);
  // Gives the new slot.
  ValueId add_scalar(const ScalarSource& scalar);

  Program program;
  std::vector<View> inputs;
  std::vector<ScalarSource> scalars;

 private:
  ValueId copy(const Node& node, const Instruction& instruction, const Node* producer);
  ValueId copy_part(const Node& node, Instruction part, const Node* producer);
  ValueId power(ValueId base, int exponent);
  ValueId half_power(ValueId base, double exponent);
  ValueId load(const View& view);
  ValueId load(const ScalarSource& scalar, DType dtype);
  ValueId emit(const Instruction& instruction);
  ValueId push(const Instruction& instruction);
  // Where in `copies_` the node's values begin.
  std::size_t first_copy_of(const Node& node);

  std::span<const View> computed_;
  SmallVector<std::pair<const Node*, std::size_t>, 2> sources_;
  // What each value of each source has become.
  SmallVector<ValueId, 64> copies_;
};

// Whether splicing would turn one of the node's powers into products.
bool has_small_power(const Node& node);
// The number that a value is, if it is a constant scalar of the node.
std::optional<double> constant_value(const Node& node, ValueId value);

}  // namespace nk::graph
