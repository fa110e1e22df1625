#pragma once

#include <optional>

#include "graph/graph.h"

namespace nk::graph {

// The same elements, each once where strides can say so: in the fewest axes, slowest first, and
// with positive strides.
View simplified(const View& view);

// In these two, `base` has nested strides (see core/overlap.h), and blocks are not compared.

// What `view` becomes when the elements of `base` move to those of `target`, which has its shape.
// Nothing unless the view lies within the base, and steps evenly through its indices.
std::optional<View> relocate(const View& view, const View& base, const View& target);
// Whether slicing `base`, and splitting or permuting its axes, gives the view. Unlike a reshape
// that merges axes, those give a view whatever the strides.
bool is_slice_of(const View& view, const View& base);

}  // namespace nk::graph
