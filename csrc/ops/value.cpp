#include "ops/value.h"

namespace nk {

DType result_type(std::initializer_list<const Value*> values) {
  DType strong = DType::bool_;
  DType weak = DType::bool_;
  for (const Value* value : values) {
    if (value == nullptr) continue;
    DType& common = value->is_weak() ? weak : strong;
    common = promote(common, value->dtype());
  }
  if (is_complex(strong)) return strong;
  if (is_complex(weak)) return is_float(strong) ? complex_dtype(strong) : weak;
  return is_float(strong) || (is_integer(strong) && !is_float(weak)) ? strong
                                                                     : promote(strong, weak);
}

}  // namespace nk
