#include "core/dtype.h"

#include <algorithm>

namespace nk {
namespace {

// NumPy's order of kinds, along which a same_kind cast may move.
int kind_rank(DType t) {
  if (is_float(t)) return 3;
  if (is_signed(t)) return 2;
  return is_unsigned(t) ? 1 : 0;
}

DType signed_dtype_holding(DType t) {
  switch (t) {
    case DType::uint8: return DType::int16;
    case DType::uint16: return DType::int32;
    case DType::uint32: return DType::int64;
    default: return DType::float64;
  }
}

}  // namespace

DType promote(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (is_float(high)) return std::max(float_dtype(low), high);
  if (is_signed(high) && is_unsigned(low)) return std::max(signed_dtype_holding(low), high);
  return high;
}

bool can_cast_same_kind(DType from, DType to) { return kind_rank(from) <= kind_rank(to); }

DType float_dtype(DType t) {
  if (is_float(t)) return t;
  if (itemsize(t) == 1) return DType::float16;
  return itemsize(t) == 2 ? DType::float32 : DType::float64;
}

std::string_view to_text(DType t) {
  constexpr std::array<std::string_view, kDTypes.size()> kNames{
      "bool",  "uint8", "uint16", "uint32",  "uint64",  "int8",
      "int16", "int32", "int64",  "float16", "float32", "float64"};
  return kNames[static_cast<std::size_t>(t)];
}

}  // namespace nk
