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

// float16 or bfloat16: a float that is only stored, and is computed in float32.
constexpr bool is_narrow_float(DType t) { return is_float(t) && compute_dtype(t) != t; }

template <class T>
concept NarrowFloat = is_narrow_float(kDTypeOf<T>);

// Rounds once, to nearest even.
template <NarrowFloat To, class From>
constexpr To to_narrow_float(From value) {
  if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(value);
  } else {
    // An integer that a double would round is far past float16's range.
    return to_float16(static_cast<double>(value));
  }
}

// The bits of a float dtype's positive infinity.
constexpr std::uint64_t infinity_bits(DType t) {
  const dtypes::Row& row = dtypes::row(t);
  return static_cast<std::uint64_t>(2 * row.max_exponent - 1) << (row.digits - 1);
}

// The largest finite value of a float dtype.
inline double largest_float(DType t) {
  const dtypes::Row& row = dtypes::row(t);
  return std::ldexp(1 - std::ldexp(1.0, -row.digits), row.max_exponent);
}

}  // namespace nk
