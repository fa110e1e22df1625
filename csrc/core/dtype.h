#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/float16.h"

namespace nk {

enum class DType : std::uint8_t {
  bool_,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  float16,
  float32,
  float64,
};

inline constexpr std::array kDTypes{DType::bool_,  DType::uint8,   DType::uint16,  DType::uint32,
                                    DType::uint64, DType::int8,    DType::int16,   DType::int32,
                                    DType::int64,  DType::float16, DType::float32, DType::float64};

constexpr bool is_unsigned(DType t) { return t >= DType::uint8 && t <= DType::uint64; }
constexpr bool is_signed(DType t) { return t >= DType::int8 && t <= DType::int64; }
constexpr bool is_integer(DType t) { return is_unsigned(t) || is_signed(t); }
constexpr bool is_float(DType t) { return t >= DType::float16; }

constexpr std::int64_t itemsize(DType t) {
  constexpr std::array<std::int8_t, kDTypes.size()> kSizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8};
  return kSizes[static_cast<std::size_t>(t)];
}

// The dtype in which arithmetic on `t` is done. Storage dtypes are widened to one of seven, so that
// they do not multiply the code: bool, int32, uint32, int64, uint64, float32 and float64.
constexpr DType compute_dtype(DType t) {
  if (t == DType::float16) return DType::float32;
  return is_integer(t) && itemsize(t) < 4 ? DType::int32 : t;
}

// NumPy 2's rules.
DType promote(DType a, DType b);
bool can_cast_same_kind(DType from, DType to);
// The narrowest float that holds `t`, which is what NumPy's exp gives for it.
DType float_dtype(DType t);

// NumPy's name: "float32", "bool".
std::string_view to_text(DType t);

// Calls `visitor(std::type_identity<T>{})` with the C++ type that stores `t`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(DType t, Visitor&& visitor) {
  switch (t) {
    case DType::bool_: return visitor(std::type_identity<bool>{});
    case DType::uint8: return visitor(std::type_identity<std::uint8_t>{});
    case DType::uint16: return visitor(std::type_identity<std::uint16_t>{});
    case DType::uint32: return visitor(std::type_identity<std::uint32_t>{});
    case DType::uint64: return visitor(std::type_identity<std::uint64_t>{});
    case DType::int8: return visitor(std::type_identity<std::int8_t>{});
    case DType::int16: return visitor(std::type_identity<std::int16_t>{});
    case DType::int32: return visitor(std::type_identity<std::int32_t>{});
    case DType::int64: return visitor(std::type_identity<std::int64_t>{});
    case DType::float16: return visitor(std::type_identity<Float16>{});
    case DType::float32: return visitor(std::type_identity<float>{});
    case DType::float64: break;
  }
  return visitor(std::type_identity<double>{});
}

template <class T>
inline constexpr DType kDTypeOf = [] {
  std::size_t i = 0;
  while (!visit_dtype(kDTypes.at(i),
                      []<class U>(std::type_identity<U>) { return std::is_same_v<T, U>; })) {
    ++i;
  }
  return kDTypes[i];
}();

}  // namespace nk
