#include "ops/random/random.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/live/live.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/precision.h"
#include "ops/lowering/shapes.h"
#include "ops/math/formula.h"
#include "ops/random/probability.h"

namespace nk {
namespace {

static_assert(std::tuple_size_v<PhiloxState> == Random::kStateScalars);

using Whole = Scalar::Whole;

constexpr std::uint32_t kAllBits = std::numeric_limits<std::uint32_t>::max();

void check_float(std::string_view op, DType dtype) {
  if (!is_float(dtype)) fail<TypeError>(op, ": dtype must be a float, not ", dtype);
}

// For a float of `dtype`.
std::uint8_t words_per_fraction(DType dtype) { return dtypes::row(dtype).digits > 32 ? 2 : 1; }

// The top `bits` bits of a word, as a fraction. Every step is exact.
Term top_bits(Term word, int bits, DType dtype) {
  const auto mask = static_cast<std::uint32_t>(std::uint64_t{kAllBits} << (32 - bits));
  const Term top = cast(word & constant(word, mask), dtype);
  return top * constant(top, 0x1p-32);
}

// Evenly spaced in [0, 1), as finely as `dtype` allows; in its compute dtype.
Term fraction(const Term* words, DType dtype) {
  const int digits = dtypes::row(dtype).digits;
  if (words_per_fraction(dtype) == 1) return top_bits(words[0], digits, compute_dtype(dtype));
  const Term high = top_bits(words[0], 32, dtype);
  return high + top_bits(words[1], digits - 32, dtype) * 0x1p-32;
}

// cos(2 pi u), for a fraction u. In float32 it is a sine of at most a quarter turn, which needs
// none of the general cosine's reduction. The polynomial is within 2e-7 of it.
Term cosine_of_turns(Term u) {
  if (u.dtype() != DType::float32) return apply(ScalarOp::cos, u * (2 * std::numbers::pi));
  const Literals c{u};
  const Term turns = apply(ScalarOp::abs, u - c(0.5)) - c(0.25);
  const Term square = turns * turns;
  Term sum = c(39.759827);
  for (const double coefficient : {-76.58117, 81.60248, -41.341682, 6.2831855})
    sum = sum * square + c(coefficient);
  return sum * turns;
}

// Box and Muller's transform. The radius uses every bit of its words, for the sake of the tails.
Term standard_normal(const Term* words, DType dtype) {
  Term tail = cast(words[0], dtype);
  const Literals c{tail};
  if (words_per_fraction(dtype) == 2) {
    tail = tail + (cast(words[1], dtype) + c(0.5)) * c(0x1p-32);
  } else {
    tail = tail + c(0.5);
  }
  // The abs keeps the root real where the fraction rounds to 1 and a logarithm errs upward.
  const Term radius =
      apply(ScalarOp::sqrt, apply(ScalarOp::abs, apply(ScalarOp::log, tail * c(0x1p-32)) * c(2)));
  return radius * cosine_of_turns(fraction(words + words_per_fraction(dtype), dtype));
}

Term join_words(Term high, Term low) {
  const Term upper = cast(high, DType::uint64) * (std::uint64_t{1} << 32);
  return upper | cast(low, DType::uint64);
}

// floor(count * the fraction whose two digits are `high` and `low`). Twice the bits that the count
// needs leave a bias below 2^-32 with no draw ever rejected, so each element's words are fixed.
Term scale_to_count(Term high, Term low, Whole count) {
  if (count == Whole{1} << (8 * itemsize(high.dtype()))) return high;
  const auto factor = static_cast<std::uint64_t>(count);
  const Term middle = high * factor;
  const Term carry = middle + apply(ScalarOp::multiply_high, low, factor) < middle;
  return apply(ScalarOp::multiply_high, high, factor) + cast(carry, high.dtype());
}

Term is_finite(Term x) { return apply(ScalarOp::isfinite, x); }

}  // namespace

Generator::Generator(std::uint64_t seed_low, std::uint64_t seed_high, Device device)
    : stream_(std::make_shared<RandomStream>()), device_(device) {
  stream_->seed_low = seed_low;
  stream_->seed_high = seed_high;
  if (const graph::Recorder* recorder = graph::Recorder::active())
    stream_->made_in_trace = recorder->serial();
}

PhiloxState Generator::advance(std::int64_t elements, int words) {
  const auto halves = [](std::uint64_t bits) {
    return std::array{graph::ScalarSource::of({bits & kAllBits}),
                      graph::ScalarSource::of({bits >> 32})};
  };
  const auto blocks = ceil_div<std::uint64_t>(elements, 4 / words);
  graph::Recorder* recorder = graph::Recorder::active();
  const bool is_deferred = recorder != nullptr && recorder->serial() != stream_->made_in_trace;
  const auto key = halves(stream_->seed_low);
  const auto counter = is_deferred ? recorder->draw(stream_, blocks)
                                   : halves(stream_->blocks_used.fetch_add(blocks));
  const auto rest = halves(stream_->seed_high);
  return {key[0], key[1], counter[0], counter[1], rest[0], rest[1]};
}

Array Generator::generate(std::string_view op, const Draw& draw,
                          std::initializer_list<const Value*> parameters, std::uint8_t words,
                          const Formula& formula) {
  Result result{op, Live::place(graph::Recorder::place(device_)), draw.dtype};
  Reads reads;
  for (const Value* parameter : parameters) {
    check_real(op, parameter->dtype());
    if (parameter->array() == nullptr) continue;
    reads.arrays.push_back(parameter->array());
    result.shape = broadcast_shapes(op, result.shape, parameter->array()->shape());
  }
  if (draw.shape || draw.out) {
    const Dims& size = draw.shape ? *draw.shape : draw.out->shape();
    if (!can_broadcast(result.shape, size)) {
      fail<ValueError>(op, ": parameters of shape ", result.shape, " cannot be broadcast to size ",
                       size);
    }
    result.shape = size;
  }
  return deliver(result, reads, draw.out, [&](const Array& target) {
    Expression e(op);
    const Words bits = e.random_words(advance(target.size(), words), words);
    e.store(cast(formula(e, bits), draw.dtype), target);
  });
}

Array Generator::random(const Draw& draw) {
  check_float("random", draw.dtype);
  // In float32, the further bits of a float64 could round it up to 1.
  const bool is_cut =
      draw.dtype == DType::float64 && narrows_float64(Live::place(graph::Recorder::place(device_)));
  return generate(
      "random", draw, {}, words_per_fraction(draw.dtype), [&](Expression&, const Words& words) {
        return is_cut ? top_bits(words[0], dtypes::row(DType::float32).digits, draw.dtype)
                      : fraction(words.data(), draw.dtype);
      });
}

Array Generator::uniform(const Value& low, const Value& high, const Draw& draw) {
  constexpr std::string_view kOp = "uniform";
  const DType dtype = draw.dtype;
  check_float(kOp, dtype);
  check_real(kOp, promote(low.dtype(), high.dtype()));
  {
    // As the kernel will find it: the bounds are rounded to the dtype first.
    const bool are_numbers = low.scalar() != nullptr && high.scalar() != nullptr;
    const graph::Recorder::Pause on_the_host(are_numbers);
    const Live::Pause at_once(are_numbers);
    Expression e(kOp);
    const Term top = e.load(high, dtype);
    check_values(kOp, text("high - low in ", dtype), e.evaluate(top - e.load(low, dtype)),
                 "finite and not negative",
                 [](Term span) { return is_finite(span) & (span >= 0); });
  }
  return generate(kOp, draw, {&low, &high}, words_per_fraction(dtype),
                  [&](Expression& e, const Words& words) {
                    const Term bottom = e.load(low, dtype);
                    const Term top = e.load(high, dtype);
                    const Term span = top - bottom;
                    const Term exact = fraction(words.data(), dtype) * span + bottom;
                    const Term value = cast(cast(exact, dtype), top.dtype());
                    // Rounding can reach the open end, which wraps round to the closed one.
                    return select(value < top, value, bottom);
                  });
}

Array Generator::normal(const Value& mean, const Value& deviation, const Draw& draw) {
  constexpr std::string_view kOp = "normal";
  check_float(kOp, draw.dtype);
  check_values(kOp, "scale", deviation, "0 or more", [](Term scale) { return scale >= 0; });
  const DType wide = compute_dtype(draw.dtype);
  return generate(kOp, draw, {&mean, &deviation}, 2 * words_per_fraction(wide),
                  [&](Expression& e, const Words& words) {
                    const Term standard = standard_normal(words.data(), wide);
                    const Term scaled = standard * e.load(deviation, wide);
                    return scaled + e.load(mean, wide);
                  });
}

Array Generator::integers(const Scalar& low, const Scalar& high, bool endpoint, const Draw& draw) {
  constexpr std::string_view kOp = "integers";
  const DType dtype = draw.dtype;
  if (is_float(real_dtype(dtype)) || is_float(real_dtype(low.dtype())) ||
      is_float(real_dtype(high.dtype()))) {
    fail<TypeError>(kOp, ": the bounds ", low, " and ", high, ", and the dtype ", dtype,
                    ", must be integers");
  }
  const Whole end = high.whole() + (endpoint ? 1 : 0);
  const std::string range = text("[", low, ", ", high, endpoint ? "]" : ")");
  if (end <= low.whole()) fail<ValueError>(kOp, ": the range ", range, " is empty");
  const Whole values = dtype == DType::bool_ ? 2 : Whole{1} << (8 * itemsize(dtype));
  const Whole lowest = is_signed(dtype) ? -values / 2 : 0;
  if (low.whole() < lowest || end > lowest + values) {
    fail<ValueError>(kOp, ": the range ", range, " does not fit ", dtype);
  }

  const Whole count = end - low.whole();
  const bool is_wide = count > Whole{1} << 32;
  // Small ranges stay in 32 bits until they are stored, which every wgpu adapter can do.
  const bool fits_32_bits = low.side_of_range(DType::int32) == 0 && end <= Whole{1} << 31;
  const DType sum = fits_32_bits ? DType::int32 : compute_dtype(dtype);
  return generate(kOp, draw, {}, is_wide ? 4 : 2, [&](Expression&, const Words& words) {
    if (!is_wide) return cast(scale_to_count(words[0], words[1], count), sum) + low;
    const Term first = join_words(words[0], words[1]);
    return cast(scale_to_count(first, join_words(words[2], words[3]), count), sum) + low;
  });
}

Array Generator::bernoulli(const Value& probability, const Draw& draw) {
  check_probability("bernoulli", probability);
  return generate("bernoulli", draw, {&probability}, 1, [&](Expression&, const Words& words) {
    return is_success(words[0], probability);
  });
}

}  // namespace nk
