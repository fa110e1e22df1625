#pragma once

#include <utility>

#include "core/array.h"
#include "ops/value.h"

// NumPy's ufuncs of these names, which take numbers apart, put them together, or step between them.
namespace nk {

std::pair<Array, Array> divmod(const Value& x1, const Value& x2);
std::pair<Array, Array> modf(const Value& x);
std::pair<Array, Array> frexp(const Value& x);
Array ldexp(const Value& x, const Value& exponent, const Out& out = {});

Array nextafter(const Value& x, const Value& toward, const Out& out = {});
Array spacing(const Value& x, const Out& out = {});

}  // namespace nk
