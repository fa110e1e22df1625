#pragma once

#include <initializer_list>
#include <string_view>

#include "ops/lowering/expression.h"

namespace nk {

// The one float dtype of arrays on one device. Null entries are passed over.
DType common_float_dtype(std::string_view op, std::initializer_list<const Array*> arrays);

// Refuses a complex dtype.
void check_real(std::string_view op, DType dtype);

// Refuses, naming the first such value, an argument for which `is_valid` is ever false. An array on
// a GPU is waited for.
void check_values(std::string_view op, std::string_view name, const Value& x, std::string_view rule,
                  Term (*is_valid)(Term));

}  // namespace nk
