#pragma once

#include "core/operations/fault.h"
#include "core/operations/verifier.h"

namespace nk {

// output = the element `index * stride` places on from the source's.
// Inputs: the source, of the output's dtype, and the indices, int32 or int64. All have one shape,
// ordered and merged as a map's. A negative index counts from `extent`, which is at least 1; one
// out of range raises a Fault and reads nothing outside the source.
struct Gather {
  static constexpr std::string_view kSavedAs = "gather";

  std::int64_t extent;
  std::int64_t stride;
  // Class labels do not count from the end: a negative one is out of range.
  bool labels = false;

  Fault::Kind fault_kind() const {
    return labels ? Fault::Kind::label_out_of_range : Fault::Kind::index_out_of_range;
  }

  std::string name() const { return "take"; }
  bool may_fault() const { return true; }
  IndexedAxis indexed_axis() const { return {0, extent, stride}; }
  void set_indexed_stride(std::int64_t value) { stride = value; }
  // The source has stride 0 where the indices choose, but gives one element for each written.
  std::int64_t bytes_touched(ConstOperands operands) const {
    return 2 * operands.outputs[0].distinct_bytes() + operands.inputs[1].distinct_bytes();
  }

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 0); }

  void verify(const Verifier& check) const {
    check.counts(2, 2, 0);
    check.one_shape();
    check.output_dtype(check.inputs[0].dtype);
    const DType indices = check.inputs[1].dtype;
    require(indices == DType::int32 || indices == DType::int64, "its indices cannot be ", indices);
    check.apart(false);
  }

  auto fields() const { return std::tie(extent, stride, labels); }
  bool operator==(const Gather&) const = default;
};

NK_SAVED_NAMES(Gather, "extent", "stride", "labels");

}  // namespace nk
