#pragma once

#include "core/operations/verifier.h"

namespace nk {

// output[..., i] = input[..., 0] + ... + input[..., i], along the last axis.
// Both have one dtype (float32, float64, or int32 or int64, which wrap) and one shape of rank 2 or
// more, whose other axes are ordered and merged as a map's. The output may be exactly the same
// elements as the input. The order of the additions depends on the layout alone.
struct Scan {
  static constexpr std::string_view kSavedAs = "scan";

  std::string name() const { return "cumulative_sum"; }

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 1); }

  void verify(const Verifier& check) const {
    check.counts(1, 1, 0);
    check.one_shape();
    const DType dtype = check.one_dtype();
    require(dtype == compute_dtype(dtype) && (is_float(dtype) || is_signed(dtype)),
            "it cannot sum ", dtype);
    check.apart(true);
    require(!check.outputs[0].shape.empty(), "it needs an axis");
  }

  auto fields() const { return std::tie(); }
  bool operator==(const Scan&) const = default;
};

NK_SAVED_NAMES(Scan);

}  // namespace nk
