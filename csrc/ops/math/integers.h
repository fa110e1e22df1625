#pragma once

#include "core/array.h"
#include "ops/value.h"

// NumPy's ufuncs of these names, which take integers.
namespace nk {

Array gcd(const Value& x1, const Value& x2, const Out& out = {});
Array lcm(const Value& x1, const Value& x2, const Out& out = {});
Array bitwise_count(const Value& x, const Out& out = {});

}  // namespace nk
