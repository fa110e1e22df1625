#pragma once

#include "core/operations/verifier.h"

namespace nk {

// output = alpha * softmax(input) + beta * output, along the last axis.
// Both have one float dtype and one shape of rank 2 or more, whose other axes are ordered and
// merged as a map's. The output may be exactly the same elements as the input. A row that holds NaN
// or +inf, or only -inf, gives NaN. Scalars: alpha, beta, in the compute dtype.
struct Softmax {
  static constexpr std::string_view kSavedAs = "softmax";

  bool logarithm = false;
  // False when beta is 0: the output must then not be read.
  bool accumulate = false;

  std::string name() const { return logarithm ? "log_softmax" : "softmax"; }
  bool reads_output() const { return accumulate; }

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 1); }

  void verify(const Verifier& check) const {
    check.counts(1, 1, 2);
    check.one_shape();
    check.one_float_dtype();
    check.apart(true);
    require(!check.outputs[0].shape.empty(), "it needs an axis");
  }

  auto fields() const { return std::tie(logarithm, accumulate); }
  bool operator==(const Softmax&) const = default;
};

NK_SAVED_NAMES(Softmax, "logarithm", "accumulate");

}  // namespace nk
