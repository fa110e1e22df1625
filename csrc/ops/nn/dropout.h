#pragma once

#include "core/array.h"
#include "ops/random/random.h"

namespace nk::nn {

// Enough to draw the same mask again. Internal: its fields.
struct DropoutState {
  PhiloxState stream;
  double probability;
  Dims shape;
  // The trace whose runs decide where the stream stands, or 0.
  std::uint64_t trace = 0;
};

struct Dropped {
  Array y;
  DropoutState state;
};

// Zero where the generator's `bernoulli(probability)` would be true, else x / (1 - probability).
Dropped dropout(const Array& x, double probability, Generator& generator);
Array dropout_backward(const Array& dy, const DropoutState& state, const Out& out = {});

}  // namespace nk::nn
