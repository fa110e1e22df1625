#pragma once

#include <string_view>

#include "ops/lowering/expression.h"

namespace nk {

void check_probability(std::string_view op, const Value& probability);
// Whether a random word lies below probability * 2^32.
Term is_success(Term word, const Value& probability);

}  // namespace nk
