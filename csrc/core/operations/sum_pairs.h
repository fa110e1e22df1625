#pragma once

#include "core/operations/operation.h"

// Two sums in one pass over memory: a Reduce with a second output, of the first one's shape. Its
// reduction is `sum`, in a float dtype, and `finish` takes two inputs and gives both outputs.
//  - If `element` gives two values, those inputs are the sum of each.
//  - If it gives one, they are its mean and the sum of its squared deviations from that.
// A pair always stands for two plain reductions, which are what a trace records and a file holds.

namespace nk {

// Sums of fewer terms are faster apart, since a pair has more to do for each result.
inline constexpr std::int64_t kLeastPairedTerms = 32;

inline bool gives_moments(const Reduce& reduce) {
  return reduce.finish.outputs.size() > reduce.element.outputs.size();
}

// A complex sum as the pair of its parts' sums, from which `finish` makes the one output. Any other
// reduction is left as it is.
Reduce with_real_terms(Reduce reduce);

}  // namespace nk
