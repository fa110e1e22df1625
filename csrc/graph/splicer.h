#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace nk::graph {

// The program that a map or a reduction runs on each element; null for other nodes.
const Program* element_program(const Node& node);

// Builds one program out of those of several nodes over one index space. It copies only what a
// value needs, and each operand, scalar and instruction once. Small constant powers become
// products.
class Splicer {
 public:
  // The value `root` of the node's element program. An input that is one of the outputs of
  // `producer`, a map, is computed instead of loaded.
  ValueId splice(const Node& node, ValueId root, const Node* producer = nullptr);
  // Gives the new slot.
  ValueId add_scalar(const ScalarSource& scalar);

  Program program;
  std::vector<View> inputs;
  std::vector<ScalarSource> scalars;

 private:
  ValueId copy(const Node& node, const Instruction& instruction, const Node* producer);
  ValueId power(ValueId base, int exponent);
  ValueId emit(const Instruction& instruction);

  struct Copied {
    const Node* node;
    ValueId original;
    ValueId copy;
  };
  std::vector<Copied> copied_;
};

// How many of an instruction's args name values.
int value_arg_count(const Instruction& instruction);
// The number that a value is, if it is a constant scalar of the node.
std::optional<double> constant_value(const Node& node, ValueId value);

}  // namespace nk::graph
