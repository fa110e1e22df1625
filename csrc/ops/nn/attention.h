#pragma once

#include <optional>

#include "core/array.h"
#include "core/kinds/attention.h"
#include "ops/value.h"

namespace nk::nn {

struct AttentionOptions {
  // Bools keep the scores where they are true, and floats are added.
  std::optional<Array> mask;
  Attention::Causal causal = Attention::Causal::none;
  // Whether the caller named no corner for the diagonal, so that the two must agree.
  bool needs_equal_lengths = false;
  // By default, 1 / sqrt(dim).
  std::optional<Scalar> scale;
  Precision precision = Precision::full;
};

// The arrays are (..., heads, length, dim), and k and v may have fewer heads.
Array attention(const Array& q, const Array& k, const Array& v, const AttentionOptions& options,
                const Out& out = {});

// What the backward pass needs of the forward one.
struct Attended {
  Array y;
  // (..., heads, length, 2): see core/kinds/attention.h.
  Array statistics;
};
Attended attention_train(const Array& q, const Array& k, const Array& v,
                         const AttentionOptions& options);

// Each has the shape to which its array was broadcast, though k's and v's keep their fewer heads.
struct AttentionGradients {
  Array dq;
  Array dk;
  Array dv;
};
AttentionGradients attention_backward(const Array& dy, const Array& q, const Array& k,
                                      const Array& v, const Attended& attended,
                                      const AttentionOptions& options);

}  // namespace nk::nn
