#include "ops/indexing/complex_order.h"

#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/indexing/along.h"
#include "ops/indexing/order.h"
#include "ops/lowering/axis_views.h"

namespace nk {
namespace {

// Unsigned integers of the parts' width. The second decides between equal firsts.
struct SortKeys {
  Term first;
  Term second;
};

SortKeys keys_of(Term z) {
  const Term of_real = rising_bits(real(z));
  const auto below_largest = [&](int steps) {
    return apply(ScalarOp::bitwise_invert, constant(of_real, steps));
  };
  const Term lacks_real = apply(ScalarOp::isnan, real(z));
  const Term lacks_imaginary = apply(ScalarOp::isnan, imag(z));
  return {
      select(lacks_real, select(lacks_imaginary, below_largest(0), below_largest(1)),
             select(lacks_imaginary, below_largest(2), of_real)),
      select(lacks_imaginary, select(lacks_real, below_largest(0), of_real), rising_bits(imag(z)))};
}

Array sorting_indices(std::string_view op, const Array& x, std::int64_t axis, Sort how,
                      std::int64_t count) {
  const auto keys = [&](auto key_from) {
    Expression e(op);
    return e.evaluate(key_from(keys_of(e.load(x))));
  };
  how.gives = Sort::Gives::indices;
  if (x.dtype() == DType::complex64) {
    const Array both = keys([](SortKeys k) {
      return apply(ScalarOp::shift_left, cast(k.first, DType::uint64), 32) |
             cast(k.second, DType::uint64);
    });
    return sort(op, both, axis, how, count)[0];
  }
  // The second sort must be stable, which a partition is not.
  how.pivots.clear();
  const Array by_second =
      sort(op, keys([](SortKeys k) { return k.second; }), axis, {how.gives, how.descending})[0];
  const Array firsts = take_along(keys([](SortKeys k) { return k.first; }), by_second, axis);
  return take_along(by_second, sort(op, firsts, axis, how, count)[0], axis);
}

Term comes_before(Term a, Term b) {
  // 0 without NaN, and then 1 to 3 in the order of those with one.
  const auto rank = [](Term z) {
    const Term lacks_real = cast(apply(ScalarOp::isnan, real(z)), DType::int32);
    return lacks_real + lacks_real + cast(apply(ScalarOp::isnan, imag(z)), DType::int32);
  };
  // A comparison with NaN is false, so within a rank such a part is a tie.
  const Term by_parts =
      select(real(a) > real(b), real(a) < real(b), (real(a) < real(b)) | (imag(a) < imag(b)));
  const Term first = rank(a);
  const Term second = rank(b);
  return select(apply(ScalarOp::equal, first, second), by_parts, first < second);
}

}  // namespace

Term rising_bits(Term x) {
  const bool is_wide = itemsize(x.dtype()) == 8;
  const Term bits = bitcast(x, is_wide ? DType::uint64 : DType::uint32);
  const Term sign = constant(bits, is_wide ? 0x1p63 : 0x1p31);
  return select(bits > sign, constant(bits, 0) - bits, bits | sign);
}

std::vector<Array> sort_complex(std::string_view op, const Array& x, std::int64_t axis,
                                const Sort& how, std::int64_t count) {
  const Array indices = sorting_indices(op, x, axis, how, count);
  std::vector<Array> outputs;
  if (how.gives_values()) outputs.push_back(take_along(x, indices, axis));
  if (how.gives_indices()) outputs.push_back(indices);
  return outputs;
}

// A binary search for all the values at once. Each lies within `length` places after its own.
Array search_complex(std::string_view op, const Array& table, const Array& values, bool right) {
  const DType dtype = promote(table.dtype(), values.dtype());
  Array places = empty_like(values, DType::int64);
  assign(places, 0, op);
  for (std::int64_t length = table.size(); length > 0;) {
    const std::int64_t step = ceil_div<std::int64_t>(length, 2);
    length -= step;
    const Array entries = take(slice_axis(table, 0, step - 1, table.size() - step + 1), places, 0);
    Expression e(op);
    const Term entry = e.load(entries, dtype);
    const Term value = e.load(values, dtype);
    const Term place = e.load(places);
    const Term later = place + step;
    e.store(right ? select(comes_before(value, entry), place, later)
                  : select(comes_before(entry, value), later, place),
            places);
  }
  return places;
}

}  // namespace nk
