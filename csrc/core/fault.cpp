#include "core/fault.h"

#include "core/error.h"

namespace nk {

void raise_fault(const Fault& fault) {
  if (fault.kind == Fault::Kind::index_out_of_range) {
    fail<IndexError>("take: index ", fault.value, " is out of range for an axis of length ",
                     fault.extent);
  }
  fail<ValueError>("pow: an integer cannot be raised to the negative power ", fault.value,
                   "; cast the base to a float first");
}

}  // namespace nk
