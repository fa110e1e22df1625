// The cases of sorting, selection and accumulation by index.

#include <algorithm>
#include <functional>
#include <numeric>

#include "case.h"
#include "core/support/text.h"
#include "data.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/indexing/masks.h"
#include "ops/indexing/order.h"
#include "ops/indexing/selection.h"
#include "ops/math/elementwise.h"

namespace nk::bench {
namespace {

// `count` ranks of each row, from `how.first` on.
Case ranks(std::string_view name, const Dims& shape, const Sort& how, std::int64_t count) {
  return {text(name, " ", shape[0], "x", shape[1]),
          {{shape}},
          [=](const Arrays& in) { return sort("sort", in[0], 1, how, count).back(); },
          [=](const HostArrays& in) {
            Values result;
            std::vector<std::pair<double, std::int64_t>> row(shape[1]);
            const double sign = how.descending ? -1 : 1;
            for (std::int64_t start = 0; start < std::ssize(in[0]); start += shape[1]) {
              for (std::int64_t i = 0; i < shape[1]; ++i) row[i] = {sign * in[0][start + i], i};
              std::ranges::sort(row);
              for (const auto& [key, index] : std::span(row).subspan(how.first, count))
                result.push_back(how.gives_indices() ? static_cast<double>(index) : sign * key);
            }
            return result;
          }};
}

// Adds the second input at the first, or counts.
Case sums_by_index(std::string_view name, std::int64_t size, std::int64_t places, bool counts) {
  std::vector<Input> inputs{{{size}, DType::int32, 0, static_cast<double>(places)}};
  if (!counts) inputs.push_back({{size}, DType::float32, 0, 1});
  return {text(name, " ", size, " into ", places), inputs,
          [=](const Arrays& in) {
            Array sums = zeros({places}, counts ? DType::int64 : DType::float32, in[0].device());
            scatter({sums, {0}, {in[0]}}, counts ? Value(1) : Value(in[1]), Scatter::Combine::add);
            return sums;
          },
          [=](const HostArrays& in) {
            Values sums(places);
            for (std::int64_t i = 0; i < size; ++i)
              sums[static_cast<std::size_t>(in[0][i])] += counts ? 1 : in[1][i];
            return sums;
          }};
}

Case masked(std::int64_t size) {
  return {text("x[x > 0] ", size),
          {{{size}}},
          [](const Arrays& in) {
            const Array mask = apply(ScalarOp::greater, in[0], 0);
            return compress(in[0], mask, static_cast<std::int64_t>(values_of(count_true(mask))[0]));
          },
          [](const HostArrays& in) {
            Values kept = in[0];
            std::erase_if(kept, [](double x) { return x <= 0; });
            return kept;
          }};
}

Case swapped_columns(std::int64_t rows, std::int64_t width) {
  return {text("x[..., [1, 0]] ", rows, "x", width),
          {{{rows, width}}},
          [](const Arrays& in) {
            return take(in[0], arange(1, -1, -1, DType::int32, in[0].device()), 1);
          },
          [=](const HostArrays& in) {
            Values result;
            for (std::int64_t row = 0; row < rows; ++row)
              result.insert(result.end(), {in[0][row * width + 1], in[0][row * width]});
            return result;
          }};
}

}  // namespace

std::vector<Case> indexing_cases(const Sizes& sizes) {
  const std::int64_t size = sizes.rows * sizes.columns;
  const std::int64_t row = std::min<std::int64_t>(size, 1024);
  const std::int64_t vocabulary = std::min<std::int64_t>(size, 50'000);
  return {
      ranks("sort", {1, size}, {}, size),
      ranks("argsort", {1, size}, {Sort::Gives::indices}, size),
      ranks("sort", {size / row, row}, {}, row),
      ranks("median", {1, size}, {.first = size / 2}, 1),
      ranks("top 50", {size / vocabulary, vocabulary}, {Sort::Gives::both, true}, 50),
      masked(size),
      sums_by_index("bincount", size, 256, true),
      sums_by_index("add.at", size, 256, false),
      sums_by_index("add.at", size, std::min<std::int64_t>(size, 1 << 20), false),
      swapped_columns(size / 2, 2),
      swapped_columns(size / 3, 3),
  };
}

}  // namespace nk::bench
