#include "bindings/calls/real_cast.h"

#include "bindings/compile/hooks.h"
#include "ops/arrays/parts.h"

namespace nk::python {
namespace {

bool warn_if_discards(DType from, DType to) {
  const bool discards = is_complex(from) && !is_complex(to) && to != DType::bool_;
  if (discards) hook("warn_of_real_cast")();
  return discards;
}

}  // namespace

Array source_of_cast(const Array& x, DType dtype) {
  return warn_if_discards(x.dtype(), dtype) ? real_part(x) : x;
}

Value source_of_cast(const Value& x, DType dtype) {
  if (x.array() != nullptr) return source_of_cast(*x.array(), dtype);
  return !x.is_weak() && warn_if_discards(x.dtype(), dtype) ? x.scalar()->real_part() : x;
}

}  // namespace nk::python
