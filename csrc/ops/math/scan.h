#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

struct ScanOptions {
  // May be left out for a vector.
  std::optional<std::int64_t> axis;
  // By default as for sum().
  std::optional<DType> dtype;
  // Starts each line with a 0.
  bool include_initial = false;
  Out out;
};

Array cumulative_sum(const Array& x, const ScanOptions& options = {});

}  // namespace nk
