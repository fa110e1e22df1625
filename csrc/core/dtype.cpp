#include "core/dtype.h"

#include <algorithm>
#include <tuple>

#include "core/support/error.h"

namespace nk {
namespace {

using dtypes::kTable;
using dtypes::Row;

// NumPy's safe cast: no value is lost, except that float64 is deemed to hold any integer.
constexpr bool holds(const Row& to, const Row& from) {
  const int digits = is_integer(to.dtype)
                         ? from.digits
                         : std::min(from.digits, dtypes::row(DType::float64).digits);
  return to.kind >= from.kind && to.digits >= digits && to.max_exponent >= from.max_exponent;
}

// Of the lowest kind, the narrowest dtype that holds both.
constexpr DType narrowest_holding(const Row& a, const Row& b) {
  const Row* best = nullptr;
  for (const Row& row : kTable) {
    if (holds(row, a) && holds(row, b) &&
        (best == nullptr || std::tie(row.kind, row.bytes) < std::tie(best->kind, best->bytes))) {
      best = &row;
    }
  }
  return best->dtype;
}

// A pair that no dtype holds stops the build here.
constexpr auto kPromotions = [] {
  std::array<std::array<DType, kTable.size()>, kTable.size()> promotions{};
  for (std::size_t a = 0; a < kTable.size(); ++a) {
    for (std::size_t b = 0; b < kTable.size(); ++b)
      promotions[a][b] = narrowest_holding(kTable[a], kTable[b]);
  }
  return promotions;
}();

}  // namespace

DType promote(DType a, DType b) {
  return kPromotions[static_cast<std::size_t>(a)][static_cast<std::size_t>(b)];
}

bool can_cast_same_kind(DType from, DType to) {
  return dtypes::row(from).kind <= dtypes::row(to).kind;
}

DType float_dtype(DType t) {
  return dtypes::row(t).kind >= dtypes::Kind::floating ? t : promote(t, DType::float16);
}

std::string_view to_text(DType t) { return dtypes::row(t).name; }

void unhandled_dtype(std::string_view where, DType t) {
  fail<UnsupportedError>(where, ": dtype ", t, " is not supported; convert it with astype");
}

}  // namespace nk
