#pragma once

#include <optional>
#include <span>

#include "graph/passes/merge.h"
#include "graph/passes/row_space.h"

namespace nk::graph {

// Whether it is a map or a reduction whose work a Rows can do.
bool suits_rows(const Node& node);

// One Rows for aligned nodes that run in this order, which stores the outputs that are needed. It
// still has the space's axes. Nothing if its operands would overlap in a way that Rows forbids, or
// if it would be too large.
std::optional<Node> join_as_rows(std::span<const Node* const> nodes, const RowSpace& space,
                                 const IsNeeded& is_needed, std::size_t most_operands);

// Leaves a Rows only the steps, folds and inputs that its outputs need, in an order that it allows.
void prune_rows(Node& rows);

// Makes room for more inputs, which go before the totals.
void add_row_inputs(Node& rows, std::span<const View> inputs);

}  // namespace nk::graph
