// A dtype that code has no case for is an error, and never taken for another.

#include <cstdio>
#include <limits>

#include "core/dtype_visit.h"
#include "core/support/error.h"

namespace {

using nk::DType;

// Visitors written for release 0.1 must go on compiling.
static_assert(nk::kDTypes.size() == 12);

constexpr auto kSizeOf = []<class T>(std::type_identity<T>) -> std::int64_t { return sizeof(T); };

template <class Call>
bool is_refused(Call call) {
  try {
    call();
  } catch (const nk::UnsupportedError&) {
    return true;
  }
  return false;
}

}  // namespace

int main() try {
  int failures = 0;
  const auto expect = [&](bool holds, std::string_view what) {
    if (!holds) std::printf("failed: %s\n", std::string(what).c_str());
    failures += holds ? 0 : 1;
  };
  for (const nk::dtypes::Row& row : nk::dtypes::kTable) {
    const bool is_listed = row.dtype == DType::float32 || row.dtype == DType::float64;
    expect(nk::is_complex(row.dtype) ? is_refused([&] { nk::visit_real_dtype(row.dtype, kSizeOf); })
                                     : nk::visit_real_dtype(row.dtype, kSizeOf) == row.bytes,
           row.name);
    expect(
        is_refused([&] { nk::visit_as<float, double>("test", row.dtype, kSizeOf); }) != is_listed,
        row.name);
  }
  expect(nk::largest_float(DType::float16) == 65504, "the largest float16");
  expect(nk::largest_float(DType::bfloat16) == 0xffp120, "the largest bfloat16");
  expect(nk::infinity_bits(DType::float16) == 0x7c00, "float16's infinity");
  expect(nk::infinity_bits(DType::bfloat16) == 0x7f80, "bfloat16's infinity");
  expect(nk::largest_float(DType::float32) == std::numeric_limits<float>::max(),
         "the largest float32");
  expect(nk::largest_float(DType::float64) == std::numeric_limits<double>::max(),
         "the largest float64");
  return failures;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
