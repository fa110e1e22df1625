#pragma once

#include <cmath>
#include <utility>

#include "core/dtype.h"
#include "core/scalar_bits.h"

// From a dtype to its C++ type, such that a new dtype is never taken for an old one: it either
// reaches the visitor, which must then compile for it, or is refused.

namespace nk {

// Calls `visitor(std::type_identity<T>{})` with the one of the listed types that stores `t`.
template <class T, class... Others, class Visitor>
constexpr decltype(auto) visit_as(std::string_view where, DType t, Visitor&& visitor) {
  if (t == kDTypeOf<T>) return visitor(std::type_identity<T>{});
  if constexpr (sizeof...(Others) > 0) {
    return visit_as<Others...>(where, t, visitor);
  } else {
    unhandled_dtype(where, t);
  }
}

// The same for every row of the table but the complex ones, in which nothing computes.
template <class Visitor>
constexpr decltype(auto) visit_real_dtype(DType t, Visitor&& visitor) {
  return [&]<std::size_t... Row>(std::index_sequence<Row...>) -> decltype(auto) {
    return visit_as<typename dtypes::Storage<real_dtype(static_cast<DType>(Row))>::type...>(
        "a function of real numbers", t, visitor);
  }(std::make_index_sequence<dtypes::kTable.size()>());
}

// `value` as a run-time scalar of float32 or float64.
inline ScalarBits float_bits(DType t, double value) {
  return visit_as<float, double>("a float scalar", t, [value]<class T>(std::type_identity<T>) {
    return ScalarBits::of(static_cast<T>(value));
  });
}

// The largest finite value of a float dtype.
inline double largest_float(DType t) {
  const dtypes::Row& row = dtypes::row(t);
  return std::ldexp(1 - std::ldexp(1.0, -row.digits), row.max_exponent);
}

}  // namespace nk
