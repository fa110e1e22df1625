#include "backends/gpu/fourier.h"

#include <algorithm>
#include <numeric>

#include "backends/wgpu/plan/fourier/pass.h"
#include "backends/wgpu/plan/kernels.h"
#include "core/operations/fourier_tables.h"

namespace nk::wgpu {
namespace {

// A workgroup whose lines are strided takes at least this many, so that it uses what it fetches.
constexpr std::int64_t kFewestStridedLines = 4;

// Complex rows of `length`, laid out as `like` is.
View add_fourier_rows(Plan& plan, const View& like, std::int64_t length) {
  Dims shape = like.shape;
  shape.back() = length;
  Dims order(shape.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  if (has_rows_side_by_side(like)) std::rotate(order.begin(), order.end() - 1, order.end());
  return plan.add_scratch(complex_dtype(like.dtype), shape, order);
}

// A transform of the length `whole.padded`, which has small prime factors, in one pass or several.
void add_fourier_passes(Plan& plan, FourierPass whole) {
  const std::int64_t capacity = fourier_capacity(plan, real_dtype(whole.input.dtype));
  whole.rows_first = has_rows_side_by_side(whole.output);
  const bool is_strided = whole.rows_first || has_rows_side_by_side(whole.input);
  const Dims factors = balanced_factors(whole.padded, whole.padded > capacity || is_strided
                                                          ? capacity / kFewestStridedLines
                                                          : capacity);

  Views between;
  while (between.size() < std::min<std::size_t>(factors.size() - 1, 2)) {
    between.push_back(add_fourier_rows(plan, whole.output, whole.padded));
  }
  whole.done = 1;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    FourierPass pass = whole;
    pass.points = factors[i];
    if (i > 0) {
      pass.input = between[(i - 1) % 2];
      pass.reading = {};
    }
    if (i + 1 < factors.size()) {
      pass.output = between[i % 2];
      pass.writing = {};
    }
    add_fourier_pass(plan, pass);
    whole.done *= factors[i];
  }
  if (!between.empty()) plan.release_scratch(between[0]);
}

// See chirp_table.
void add_bluestein(Plan& plan, FourierPass whole) {
  const DType dtype = complex_dtype(whole.input.dtype);
  const std::int64_t length = whole.length;
  const std::int64_t padded = whole.padded = padded_length(length);
  const View chirp = plan.add_table(text("chirp", length), dtype, length + padded,
                                    [=] { return chirp_table(real_dtype(dtype), length, padded); });
  const View filter = plan.add_scratch(dtype, {1, padded});
  add_fourier_passes(plan,
                     {.output = filter,
                      .input = gpu::reshaped(gpu::shifted(chirp, length), {1, padded}, {0, 1}),
                      .length = padded,
                      .padded = padded,
                      .writing = {.conjugates = true}});

  FourierPass there = whole;
  there.output = add_fourier_rows(plan, whole.output, padded);
  there.reading.chirp = chirp;
  there.writing = {.factors = filter};
  add_fourier_passes(plan, there);

  whole.input = there.output;
  whole.reading = {};
  whole.writing.factors = chirp;
  add_fourier_passes(plan, whole);
  plan.release_scratch(filter);
}

}  // namespace

// A real line is transformed as a complex one, which takes more arithmetic but, as long as it is
// one pass, no more traffic.
void add_steps(Plan& plan, const Fourier& fourier, const Views& operands) {
  const View& output = operands[0];
  const View& input = operands[1];
  if (fourier.axes > 1) return gpu::add_fourier_in_two(plan, fourier, output, input, 1);
  const Dims lengths = fourier.lengths(output, input);
  const FourierPass whole{.output = output,
                          .input = input,
                          .length = lengths[0],
                          .padded = lengths[0],
                          .reading = {.conjugates = fourier.is_inverse(),
                                      .mirrors = fourier.form == Fourier::Form::to_real},
                          .writing = {.scale = fourier.factor(lengths),
                                      .conjugates = fourier.is_inverse(),
                                      .halves = fourier.form == Fourier::Form::from_real}};
  if (prime_factors(lengths[0]).back() > kLargestPrimeRadix) return add_bluestein(plan, whole);
  add_fourier_passes(plan, whole);
}

}  // namespace nk::wgpu
