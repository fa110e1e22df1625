#include "core/operations/fault.h"

#include "core/support/error.h"

namespace nk {

void raise_fault(const Fault& fault) {
  if (fault.kind == Fault::Kind::index_out_of_range) {
    fail<IndexError>("take, put or a subscript: index ", fault.value,
                     " is out of range for an axis of length ", fault.extent);
  }
  if (fault.kind == Fault::Kind::label_out_of_range) {
    fail<ValueError>("the label or index ", fault.value, " is outside [0, ", fault.extent,
                     "), the range that it must have in cross_entropy, choose, ravel_multi_index, "
                     "unravel_index or a sorter");
  }
  fail<ValueError>("pow: an integer cannot be raised to the negative power ", fault.value,
                   "; cast the base to a float first");
}

}  // namespace nk
