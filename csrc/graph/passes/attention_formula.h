#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "graph/passes/origins.h"

namespace nk::graph {

// A scalar of a node, with the dtype in which it is read.
struct TypedScalar {
  ScalarSource source;
  DType dtype;

  bool operator==(const TypedScalar&) const = default;
};

// The weights softmax(where(keeps, factors * (q @ k^T) + biases, fill)), as recorded nodes compute
// them. The masks and the factors have the shape of the weights, (batch..., queries, keys).
struct AttentionFormula {
  struct Factor {
    // The same for all of a query's keys.
    std::variant<TypedScalar, Reading> value;
    bool divides;
  };

  struct Mask {
    Reading values;
    // Whether a bias is subtracted, or a score kept where the mask is false.
    bool is_negated;
  };

  // (batch..., queries, dim) and (batch..., keys, dim).
  Reading q;
  Reading k;
  Precision precision{};
  std::vector<Factor> factors;
  std::vector<Mask> biases;
  // Of any dtype. A score is kept where all say so.
  std::vector<Mask> keeps;
  TypedScalar fill{};

  // The positions of the nodes that it takes the place of.
  std::vector<std::size_t> nodes;
};

// The bare product of two matrices of one float dtype, if that is what the node computes.
const Gemm* plain_product(const Node& node);

// Nothing unless the weights are computed so, with no rounding that computing them in their own
// dtype, from q and k, would lack.
std::optional<AttentionFormula> find_attention_formula(const Origins& origins,
                                                       const Reading& weights);

}  // namespace nk::graph
