// The cases of random numbers and quantization.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "case.h"
#include "core/support/text.h"
#include "layer_reference.h"
#include "ops/math/quantize.h"
#include "ops/random/random.h"

namespace nk::bench {
namespace {

// `formula` gives an element from its `words` random words.
Case draw(std::string_view name, const Dims& shape, DType dtype,
          Array (*run)(Generator&, const Draw&), int words,
          double (*formula)(const std::uint32_t*)) {
  return {text("random ", name, " ", dtype, " ", shape[0], "x", shape[1]),
          // Only to say which device.
          {{{1}}},
          [=](const Arrays& in) {
            Generator generator(0, 0, in[0].device());
            return run(generator, {shape, dtype});
          },
          [=](const HostArrays&) {
            Values result(element_count(shape));
            const std::vector<std::uint32_t> stream =
                reference::random_words(words * std::ssize(result));
            for (std::size_t i = 0; i < result.size(); ++i) result[i] = formula(&stream[i * words]);
            return result;
          }};
}

double fraction(const std::uint32_t* word) { return (*word >> 8) * 0x1p-24; }

double normal(const std::uint32_t* words) {
  const double tail = static_cast<float>(words[0]) + 0.5F;
  return std::sqrt(-2 * std::log(tail * 0x1p-32)) *
         std::cos(2 * std::numbers::pi * fraction(words + 1));
}

double below_1000(const std::uint32_t* words) {
  const std::uint64_t carry = (std::uint64_t{words[1]} * 1000) >> 32;
  return static_cast<double>((std::uint64_t{words[0]} * 1000 + carry) >> 32);
}

}  // namespace

std::vector<Case> sampling_cases(const Sizes& sizes) {
  const Dims shape{sizes.rows, sizes.columns};
  const std::string size = text(" ", sizes.rows, "x", sizes.columns);
  return {
      draw(
          "uniform", shape, DType::float32,
          [](Generator& from, const Draw& to) { return from.random(to); }, 1, fraction),
      draw(
          "normal", shape, DType::float32,
          [](Generator& from, const Draw& to) { return from.normal(0, 1, to); }, 2, normal),
      draw(
          "integers", shape, DType::int32,
          [](Generator& from, const Draw& to) { return from.integers(0, 1000, false, to); }, 2,
          below_1000),
      draw(
          "bernoulli", shape, DType::bool_,
          [](Generator& from, const Draw& to) { return from.bernoulli(0.25, to); }, 1,
          [](const std::uint32_t* word) { return *word < 1U << 30 ? 1.0 : 0.0; }),
      {"quantize" + size,
       {{shape}},
       [](const Arrays& in) { return quantize(in[0], {.scale = 0x1p-7, .zero_point = 3}).values; },
       [](const HostArrays& in) {
         Values levels = in[0];
         for (double& x : levels) x = std::clamp(std::nearbyint(x * 0x1p7) + 3, -128.0, 127.0);
         return levels;
       }},
      {"dequantize" + size,
       {{shape, DType::int8, -128, 128}, {{}}, {{}, DType::int32, 1, 9}},
       [](const Arrays& in) { return dequantize({in[0], in[1], in[2]}); },
       [](const HostArrays& in) {
         Values x = in[0];
         for (double& level : x) level = (level - in[2][0]) * in[1][0];
         return x;
       }},
  };
}

}  // namespace nk::bench
