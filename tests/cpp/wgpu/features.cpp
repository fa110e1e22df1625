// Opens the device with features masked, as a lesser adapter would offer it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support.h"

namespace nk::wgpu {
namespace {

using Int64s = std::vector<std::int64_t>;
using Floats = std::vector<float>;

void check_rows(Runtime& runtime, std::int64_t rows, std::int64_t length) {
  Floats values(rows * length);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 7919 % 23);
  const Data x = upload(runtime, values, {rows, length});
  const Program same = cast_program(DType::float32, DType::float32);
  const auto reduce = [&](const Reduce& kind, DType dtype) {
    return run(runtime, kind, empty(runtime, dtype, {rows}), {x});
  };
  const auto sums = download<float>(runtime, reduce({Reduction::sum, same, same}, DType::float32));
  const auto peaks =
      download<std::int64_t>(runtime, reduce({Reduction::argmax, same}, DType::int64));
  const auto shares = download<float>(
      runtime, run(runtime, Softmax{}, empty(runtime, DType::float32, {rows, length}), {x},
                   {ScalarBits::of(1.0F), {}}));
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto first = values.begin() + row * length;
    expect(sums[row] == std::accumulate(first, first + length, 0.0F));
    expect(peaks[row] == std::max_element(first, first + length) - first);
    double total = 0;
    for (std::int64_t i = 0; i < length; ++i) total += std::exp(double{first[i]});
    for (std::int64_t i = 0; i < length; ++i) {
      expect(std::abs(shares[row * length + i] * total / std::exp(double{first[i]}) - 1) < 1e-5);
    }
  }
}

// Several batches' worth of launches, each with parameters of its own.
void check_scalars(Runtime& runtime) {
  Program fill;
  fill.outputs.push_back(fill.scalar(0, DType::int32));
  const Data all = empty(runtime, DType::int32, {500});
  std::vector<std::int32_t> expected;
  for (std::int32_t i = 0; i < 500; ++i) {
    const Data one{{DType::int32, {1}, {0}}, {all.buffer.handle, std::int64_t{4} * i}};
    run(runtime, Map{fill}, one, {}, {ScalarBits::of(expected.emplace_back(3 * i - 7))});
  }
  expect(download<std::int32_t>(runtime, all) == expected);
}

void check_gather(Runtime& runtime) {
  const Data source = upload(runtime, std::vector{0.1, 0.2, 0.3});
  const auto take = [&](const Int64s& indices) {
    const Dims shape{std::ssize(indices)};
    const Data first{{DType::float64, shape, {0}}, source.buffer};
    return download<double>(runtime,
                            run(runtime, Gather{3, 1}, empty(runtime, DType::float64, shape),
                                {first, upload(runtime, indices)}));
  };
  expect_error<IndexError>("index 4294967296 ", [&] { take({0, std::int64_t{1} << 32}); });
  expect_error<IndexError>("index -4 ", [&] { take({-4}); });
  expect(take({2, -3, -2}) == std::vector{0.3, 0.1, 0.2});
}

void check_scatter_and_search(Runtime& runtime) {
  constexpr std::int64_t kWide = (std::int64_t{1} << 32) - 1;
  const auto scatter = [&](Scatter::Combine combine, const Int64s& positions) {
    return download<std::int64_t>(
        runtime, run(runtime, Scatter{combine}, upload(runtime, Int64s{1, 2, 3}),
                     {upload(runtime, positions), upload(runtime, Int64s{kWide, -5, kWide})}));
  };
  expect_error<IndexError>("index 4294967296 ", [&] { scatter({}, {0, kWide + 1, 1}); });
  expect(scatter(Scatter::Combine::assign, {2, -1, 0}) == Int64s{kWide, 2, -5});
  expect(scatter(Scatter::Combine::add, {0, 1, -3}) == Int64s{2 * kWide + 1, -3, 3});

  const Data places =
      run(runtime, Search{}, empty(runtime, DType::int64, {2}),
          {upload(runtime, std::vector{0.15, -7.0}), upload(runtime, std::vector{-1.0, 0.1, 0.2})});
  expect(download<std::int64_t>(runtime, places) == Int64s{2, 0});
}

// With an output that is shorter, and longer, than what the mask keeps.
void check_compact(Runtime& runtime) {
  std::vector<std::uint8_t> flags(5000);
  flags[1] = flags[2500] = flags[4999] = 1;
  Data mask = upload(runtime, flags);
  mask.operand.dtype = DType::bool_;
  for (const std::int64_t length : {2, 900}) {
    const Data output = upload(runtime, Int64s(length + 1, -1));
    Data front = output;
    front.operand.shape = {length};
    run(runtime, Compact{}, front, {mask});
    Int64s expected{1, 2500, 4999};
    expected.resize(length);
    expected.push_back(-1);
    expect(download<std::int64_t>(runtime, output) == expected);
  }
}

// By the network, by the radix sort and by selection.
void check_sort(Runtime& runtime) {
  for (const auto& [length, count] : {std::pair(100, 100), {5000, 5000}, {5000, 9}}) {
    Int64s values(length);
    for (std::int64_t i = 0; i < length; ++i) values[i] = (i * 7919 % 1009 - 500) * 0x123456789abLL;
    Int64s order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair(values[i], i); });
    order.resize(count);
    const Data indices =
        run(runtime, Sort{Sort::Gives::indices}, empty(runtime, DType::int64, {1, count}),
            {upload(runtime, values, {1, length})});
    expect(download<std::int64_t>(runtime, indices) == order);
  }
}

void check_kernels(Runtime& runtime) {
  check_scatter_and_search(runtime);
  check_compact(runtime);
  check_scalars(runtime);
  check_gather(runtime);
  check_rows(runtime, 3, 50);
  check_rows(runtime, 37, 1000);
  check_rows(runtime, 2, 70001);
}

void check_word_pairs(Runtime& runtime) {
  using Limits = std::numeric_limits<std::int64_t>;
  // The last but two lies just past a tie, which only its lowest bit shows.
  const Int64s wide{0,
                    -1,
                    1LL << 32,
                    -(1LL << 40) - 129,
                    (1LL << 60) + (1LL << 36) + 1,
                    Limits::min(),
                    Limits::max()};
  const Data x = upload(runtime, wide);
  expect(download<std::int64_t>(runtime, cast(runtime, x, DType::int64)) == wide);
  expect(download<float>(runtime, cast(runtime, x, DType::float32)) ==
         Floats(wide.begin(), wide.end()));
  expect(download<std::int8_t>(runtime, cast(runtime, x, DType::int8)) ==
         std::vector<std::int8_t>(wide.begin(), wide.end()));
  expect(download<char>(runtime, cast(runtime, x, DType::bool_)) ==
         std::vector<char>{0, 1, 1, 1, 1, 1, 1});

  const auto widened = [&](const auto& values) {
    return download<std::int64_t>(runtime, cast(runtime, upload(runtime, values), DType::int64));
  };
  expect(widened(std::vector<std::int16_t>{-5, 7}) == Int64s{-5, 7});
  expect(widened(std::vector<std::uint32_t>{0xffffffff}) == Int64s{0xffffffff});
  expect(widened(Floats{-2.9F, 0x1.000002p40F, -0x1p32F, 1e30F, -1e30F, NAN}) ==
         Int64s{-2, (1LL << 40) + (1 << 17), -(1LL << 32), Limits::max(), Limits::min(), 0});

  const Data doubles = upload(runtime, std::vector{0.1, -1e300});
  expect(download<double>(runtime, cast(runtime, doubles, DType::float64)) ==
         std::vector{0.1, -1e300});
  expect(download<float>(runtime, cast(runtime, doubles, DType::float32)) ==
         Floats{0.1F, -std::numeric_limits<float>::infinity()});
  expect(download<double>(runtime, cast(runtime, x, DType::float64)) ==
         std::vector<double>(wide.begin(), wide.end()));
  Program negate;
  negate.outputs.push_back(negate.apply(ScalarOp::negative, negate.input(0, DType::int64)));
  expect_error<UnsupportedError>("int64", [&] {
    run(runtime, Map{negate}, empty(runtime, DType::int64, x.operand.shape), {x});
  });
}

}  // namespace

Tests feature_tests() {
  return {{"all_features", [] { check_kernels(open_runtime()); }},
          {"no_immediates", [] { check_kernels(open_runtime({.immediates = false})); }},
          {"no_subgroups",
           [] {
             Runtime& runtime = open_runtime({.subgroups = false});
             check_kernels(runtime);
             check_sort(runtime);
           }},
          {"no_64_bit_types", [] {
             Runtime& runtime = open_runtime({.int64 = false});
             check_kernels(runtime);
             check_word_pairs(runtime);
             check_sort(runtime);
           }}};
}

}  // namespace nk::wgpu
