#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/float16.h"

namespace nk {

// One row for each dtype: its enumerator, NumPy's name, the C++ type that stores it, its kind, the
// dtype in which it is computed, its bits of precision, and the power of 2 at which it overflows.
// Programs keep these values, so new rows go last.
// clang-format off
#define NK_DTYPES(X)                                                                    \
  X(bool_,      "bool",       bool,                 boolean,   bool_,       1,    1) \
  X(uint8,      "uint8",      std::uint8_t,         unsigned_, int32,       8,    8) \
  X(uint16,     "uint16",     std::uint16_t,        unsigned_, int32,      16,   16) \
  X(uint32,     "uint32",     std::uint32_t,        unsigned_, uint32,     32,   32) \
  X(uint64,     "uint64",     std::uint64_t,        unsigned_, uint64,     64,   64) \
  X(int8,       "int8",       std::int8_t,          signed_,   int32,       7,    7) \
  X(int16,      "int16",      std::int16_t,         signed_,   int32,      15,   15) \
  X(int32,      "int32",      std::int32_t,         signed_,   int32,      31,   31) \
  X(int64,      "int64",      std::int64_t,         signed_,   int64,      63,   63) \
  X(float16,    "float16",    Float16,              floating,  float32,    11,   16) \
  X(float32,    "float32",    float,                floating,  float32,    24,  128) \
  X(float64,    "float64",    double,               floating,  float64,    53, 1024) \
  X(complex64,  "complex64",  std::complex<float>,  complex,   complex64,  24,  128) \
  X(complex128, "complex128", std::complex<double>, complex,   complex128, 53, 1024) \
  X(bfloat16,   "bfloat16",   BFloat16,             floating,  float32,     8,  128)
// clang-format on

enum class DType : std::uint8_t {
#define NK_ROW(id, ...) id,
  NK_DTYPES(NK_ROW)
#undef NK_ROW
};

// Internal: installed only because the functions below read the table.
namespace dtypes {

// In NumPy's order, along which a same_kind cast may move.
enum class Kind : std::uint8_t { boolean, unsigned_, signed_, floating, complex };

struct Row {
  DType dtype;
  std::string_view name;
  std::int64_t bytes;
  Kind kind;
  DType compute;
  int digits;
  int max_exponent;
};

inline constexpr std::array kTable{
#define NK_ROW(id, name, T, kind, compute, digits, max_exponent) \
  Row{DType::id, name, sizeof(T), Kind::kind, DType::compute, digits, max_exponent},
    NK_DTYPES(NK_ROW)
#undef NK_ROW
};

constexpr const Row& row(DType t) { return kTable[static_cast<std::size_t>(t)]; }

template <DType>
struct Storage;
template <class T>
struct StoredBy;
#define NK_ROW(id, name, T, ...)                        \
  template <>                                           \
  struct Storage<DType::id> : std::type_identity<T> {}; \
  template <>                                           \
  struct StoredBy<T> : std::integral_constant<DType, DType::id> {};
NK_DTYPES(NK_ROW)
#undef NK_ROW

}  // namespace dtypes

#undef NK_DTYPES

// Internal: throws an UnsupportedError, for code that has no case for `t`.
[[noreturn]] void unhandled_dtype(std::string_view where, DType t);

constexpr bool is_unsigned(DType t) { return dtypes::row(t).kind == dtypes::Kind::unsigned_; }
constexpr bool is_signed(DType t) { return dtypes::row(t).kind == dtypes::Kind::signed_; }
constexpr bool is_integer(DType t) { return is_unsigned(t) || is_signed(t); }
constexpr bool is_float(DType t) { return dtypes::row(t).kind == dtypes::Kind::floating; }
constexpr bool is_complex(DType t) { return dtypes::row(t).kind == dtypes::Kind::complex; }

constexpr std::int64_t itemsize(DType t) { return dtypes::row(t).bytes; }

// The dtype in which arithmetic on `t` is done. Storage dtypes are widened to one of seven, so that
// they do not multiply the code: bool, int32, uint32, int64, uint64, float32 and float64. A
// complex dtype gives itself, though kernels compute only on its parts.
constexpr DType compute_dtype(DType t) { return dtypes::row(t).compute; }
// Whether it is one of those seven.
constexpr bool is_compute_dtype(DType t) { return t == compute_dtype(t) && !is_complex(t); }

// The dtype of a complex number's parts. Any other dtype gives itself.
constexpr DType real_dtype(DType t) {
  return t == DType::complex64 ? DType::float32 : t == DType::complex128 ? DType::float64 : t;
}

// NumPy 2's rules.
DType promote(DType a, DType b);
bool can_cast_same_kind(DType from, DType to);
// The narrowest float that holds `t`, which is what NumPy's exp gives for it.
DType float_dtype(DType t);
// The narrowest complex dtype that holds `t`.
inline DType complex_dtype(DType t) { return promote(t, DType::complex64); }

// NumPy's name: "float32", "bool".
std::string_view to_text(DType t);

// The dtypes that `visit_dtype` takes. These stay twelve as dtypes are added, since a visitor must
// compile for each one's type.
inline constexpr std::array kDTypes{DType::bool_,  DType::uint8,   DType::uint16,  DType::uint32,
                                    DType::uint64, DType::int8,    DType::int16,   DType::int32,
                                    DType::int64,  DType::float16, DType::float32, DType::float64};

// Calls `visitor(std::type_identity<T>{})` with the C++ type that stores `t`. Throws an
// UnsupportedError for a dtype that is not in kDTypes.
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
    case DType::float64: return visitor(std::type_identity<double>{});
    default: unhandled_dtype("visit_dtype", t);
  }
}

template <class T>
inline constexpr DType kDTypeOf = dtypes::StoredBy<T>::value;

}  // namespace nk
