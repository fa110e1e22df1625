#pragma once

#include <functional>

#include "graph/passes/splicer.h"

// Makes one node of two that run one after the other.

namespace nk::graph {

// This bounds a fused kernel's parameters.
inline constexpr std::size_t kMostScalars = 48;

// Whether anything but the second node reads what the first stored in that view.
using IsNeeded = std::function<bool(const View&)>;

// Whether one kernel may have both, since it may touch an element twice only by the same index.
bool agree_on_elements(const std::vector<View>& written, const std::vector<View>& others);
// Whether the program is small enough for one kernel.
bool fits(const Splicer& splicer);

// Makes `first` also do the work of `second`, which reads its outputs or, for `siblings`, its
// inputs. Each is a map or a reduction. False, with `first` as it was, if no map or reduction can
// do both. A map may hold steps that nothing uses until it is tidied.
bool merge(Node& first, const Node& second, const IsNeeded& is_needed, std::size_t most_operands,
           bool siblings);

// Leaves a map only what its outputs need, each step once and just before its first use.
void tidy(Node& map);

}  // namespace nk::graph
