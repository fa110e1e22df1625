#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

struct ReduceOptions {
  Axes axes;
  bool keepdims = false;
  Out out;
};

// `dtype` is what the elements are cast to first, and the result's.
Array sum(const Array& x, const ReduceOptions& options = {}, std::optional<DType> dtype = {});
Array prod(const Array& x, const ReduceOptions& options = {}, std::optional<DType> dtype = {});
Array mean(const Array& x, const ReduceOptions& options = {}, std::optional<DType> dtype = {});

// The squared deviations are divided by their count less `correction`.
Array variance(const Array& x, const ReduceOptions& options = {}, double correction = 0);
Array standard_deviation(const Array& x, const ReduceOptions& options = {}, double correction = 0);

// Complex numbers compare by real part, then by imaginary part.
Array max(const Array& x, const ReduceOptions& options = {});
Array min(const Array& x, const ReduceOptions& options = {});
// Row-major positions within the reduced axes: the first NaN, else the first of the ties.
Array argmax(const Array& x, const ReduceOptions& options = {});
Array argmin(const Array& x, const ReduceOptions& options = {});

Array any(const Array& x, const ReduceOptions& options = {});
Array all(const Array& x, const ReduceOptions& options = {});
Array logsumexp(const Array& x, const ReduceOptions& options = {});

}  // namespace nk
