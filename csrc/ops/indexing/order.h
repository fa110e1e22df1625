#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/kinds/sort.h"
#include "core/runtime/lent_sort.h"

namespace nk {

// Runs a Sort along an axis, and gives its outputs. `count` is how many ranks are wanted, by
// default all. Pivots may come in any order, and count from the end.
std::vector<Array> sort(std::string_view op, const Array& x, std::int64_t axis, Sort how,
                        std::optional<std::int64_t> count = {});

// Gives the CPU a sort to build on, which must never be destroyed. Null takes it away.
void lend_sort(const LentSort* sort);

// For each value, where it belongs in the sorted vector `table`.
Array searchsorted(const Array& table, const Array& values, bool right);

}  // namespace nk
