#pragma once

#include "core/kinds/reduce.h"
#include "core/operations/verifier.h"

namespace nk {

// output[..., i] = the reduction of input[..., 0] to input[..., i], along the last axis.
// Both have one dtype (float32, float64, or int32 or int64, which wrap) and one shape of rank 2 or
// more, whose other axes are ordered and merged as a map's. The output may be exactly the same
// elements as the input. The order of the arithmetic depends on the layout alone.
struct Scan {
  static constexpr std::string_view kSavedAs = "scan";

  // Not a position. max and min give NaN from the first NaN on.
  Reduction reduction = Reduction::sum;

  std::string name() const {
    return text("cumulative_", kSavedNames<Reduction>[static_cast<std::size_t>(reduction)]);
  }

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 1); }

  void verify(const Verifier& check) const {
    check.counts(1, 1, 0);
    check.one_shape();
    const DType dtype = check.one_dtype();
    require(is_compute_dtype(dtype) && (is_float(dtype) || is_signed(dtype)), "it cannot scan ",
            dtype);
    require(!gives_position(reduction), "it cannot give positions");
    check.apart(true);
    require(!check.outputs[0].shape.empty(), "it needs an axis");
  }

  auto fields() const { return std::tie(reduction); }
  bool operator==(const Scan&) const = default;
};

NK_SAVED_NAMES(Scan, "reduction");

}  // namespace nk
