#include "backends/wgpu/plan/fourier/pass.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "backends/wgpu/shader/axes.h"
#include "core/operations/fourier_tables.h"

namespace nk::wgpu {
namespace {

// More would leave a processor too few workgroups to hide the latency of memory.
constexpr std::int64_t kMostFourierSharedBytes = 32 << 10;
// What a thread holds in registers, and the neighbouring bytes that a strided access should cover.
constexpr std::int64_t kButterflyBytes = 128;
constexpr std::int64_t kNeighbourBytes = 256;
// The least that memory gives at once.
constexpr std::int64_t kSectorBytes = 32;
// A workgroup takes at least this much, unless the whole pass has only a few points.
constexpr std::int64_t kFewestHeldPoints = 1024;
constexpr std::int64_t kFewFourierPoints = 1 << 17;

// Exact, and free of the locale's decimal point.
std::string literal_of(double value) {
  constexpr int kPlaces = 60;
  return text(std::llround(std::ldexp(value, kPlaces)), ".0 * 0x1p-", kPlaces);
}

void include_butterfly(Shader& shader, std::int64_t radix, std::set<std::int64_t>& included) {
  if (!included.insert(radix).second) return;
  const UnitRoots roots(radix);
  std::string list;
  for (std::int64_t k = 0; k < radix; ++k) {
    list += text("Complex(", literal_of(roots[k].real()), ", ", literal_of(roots[k].imag()), "),");
  }
  const std::int64_t rows = radix == 16 ? 4 : prime_factors(radix)[0];
  if (rows < radix) {
    include_butterfly(shader, rows, included);
    include_butterfly(shader, radix / rows, included);
  }
  shader.include("fourier/butterfly.wgsl", {{"radix", digits(radix)},
                                            {"roots", list},
                                            {"composite", digits(rows < radix)},
                                            {"rows", digits(rows)},
                                            {"columns", digits(radix / rows)},
                                            {"pairs", digits((radix - 1) / 2)}});
}

// For the stage that joins `radix` transforms of length `done`, entry r * done + k is the factor of
// point k of transform r.
View add_stage_factors(Plan& plan, DType dtype, const Dims& radices) {
  return plan.add_table(text("stages", radices), dtype, element_count(radices), [=] {
    FourierTable table(itemsize(dtype));
    std::int64_t done = 1;
    for (const std::int64_t radix : radices) {
      const UnitRoots roots(done * radix);
      extend_table(table, real_dtype(dtype), done * (radix - 1),
                   [&](std::int64_t i) { return roots[(i / done + 1) * (i % done)]; });
      done *= radix;
    }
    return table;
  });
}

View add_pass_factors(Plan& plan, DType dtype, std::int64_t order) {
  const std::int64_t step = std::int64_t{1} << fine_bits(order);
  return plan.add_table(text("roots", order), dtype, step + ceil_div(order, step),
                        [=] { return split_table(real_dtype(dtype), order); });
}

void include_accesses(Plan& plan, Shader& shader, const FourierPass& pass, DType dtype) {
  const auto& [output, input, length, padded, done, points, rows_first, reading, writing] = pass;
  const DType parts = real_dtype(dtype);
  Axes rows(shader, "rows", input.shape, 0, input.shape.size() - 1);
  shader.read("input", input);
  shader.write("output", output);
  rows.locate("input", input);
  rows.locate("output", output);
  if (done > 1) shader.read("roots", add_pass_factors(plan, dtype, padded));
  if (reading.chirp) shader.read("chirp", *reading.chirp);
  if (writing.factors) shader.read("factors", *writing.factors);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::int64_t>>{
           {"input_step", input.strides.back()},
           {"output_step", output.strides.back()},
           {"output_length", output.shape.back()},
           {"length", length},
           {"parts", padded / points},
           {"done", done},
           {"power_step", padded / points / done},
           {"fine_bits", fine_bits(padded)},
           {"conjugates_input", reading.conjugates},
           {"conjugates_output", writing.conjugates}}) {
    shader.parameter(name, value);
  }
  shader.constant("scale", parts == DType::float32
                               ? ScalarBits::of(static_cast<float>(writing.scale))
                               : ScalarBits::of(writing.scale));
  shader.include("fourier/lines.wgsl", {{"T", wgsl_type(parts)},
                                        {"double", digits(parts == DType::float64)},
                                        {"points", digits(points)},
                                        {"has_parts", digits(points < padded)},
                                        {"rows_first", digits(rows_first)},
                                        {"reads_complex", digits(is_complex(input.dtype))},
                                        {"mirrors", digits(reading.mirrors)},
                                        {"pads", digits(reading.chirp.has_value())},
                                        {"twiddles", digits(done > 1)},
                                        {"crops", digits(output.shape.back() < padded)},
                                        {"has_factors", digits(writing.factors.has_value())},
                                        {"halves", digits(writing.halves)},
                                        {"writes_complex", digits(is_complex(output.dtype))}});
}

}  // namespace

std::int64_t fourier_capacity(const Plan& plan, DType parts) {
  const std::int64_t bytes = std::min<std::int64_t>(
      plan.runtime.context.limits().maxComputeWorkgroupStorageSize, kMostFourierSharedBytes);
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(bytes / (2 * itemsize(parts))));
}

bool has_rows_side_by_side(const View& view) {
  const std::size_t rows = view.shape.size() - 2;
  return view.shape[rows] > 1 && std::abs(view.strides[rows]) < std::abs(view.strides.back());
}

Dims balanced_factors(std::int64_t n, std::int64_t limit) {
  const Dims primes = prime_factors(n);
  for (std::size_t count = 1;; ++count) {
    Dims factors(count, 1);
    bool fits = true;
    for (std::size_t i = primes.size(); i-- > 0;) {
      std::int64_t& least = *std::ranges::min_element(factors);
      fits = fits && (least == 1 || least * primes[i] <= limit);
      least *= primes[i];
    }
    std::ranges::sort(factors, std::greater());
    if (fits) return factors;
  }
}

void add_fourier_pass(Plan& plan, const FourierPass& pass) {
  const DType dtype = complex_dtype(pass.input.dtype);
  const std::int64_t points = pass.points;
  // Neighbouring threads take neighbouring lines where those lie side by side.
  const bool reads_across = points < pass.padded || has_rows_side_by_side(pass.input);
  const bool writes_across = pass.done > 1 || has_rows_side_by_side(pass.output);
  // A thread with a whole line to itself would touch memory far from its neighbours'.
  const bool shares_lines =
      !(reads_across && writes_across) && points * itemsize(dtype) > kSectorBytes;
  const Dims radices = balanced_factors(
      points, std::min(kButterflyBytes / itemsize(dtype), shares_lines ? points / 2 : points));

  const std::int64_t line_count =
      element_count(pass.input.shape) / pass.input.shape.back() * (pass.padded / points);

  // Little work goes furthest, and compiles soonest, with one butterfly for each thread.
  std::int64_t held = kWorkgroupSize * radices.back();
  if (line_count * points > kFewFourierPoints) {
    const std::int64_t neighbours =
        reads_across || writes_across ? kNeighbourBytes / itemsize(dtype) : 1;
    held = std::max({kWorkgroupSize * radices[0], kFewestHeldPoints, neighbours * points});
  }
  held = std::clamp(held, points, fourier_capacity(plan, real_dtype(dtype)));
  std::int64_t lines = held / points;
  if (reads_across || writes_across) lines = power_of_two_above(lines + 1) / 2;

  Shader shader(plan);
  shader.parameter("line_count", line_count);
  include_accesses(plan, shader, pass, dtype);
  if (radices.size() > 1) shader.read("stage_factors", add_stage_factors(plan, dtype, radices));
  std::set<std::int64_t> included;
  std::int64_t done = 1;
  for (std::size_t stage = 0; stage < radices.size(); ++stage) {
    const std::int64_t radix = radices[stage];
    const bool is_first = stage == 0;
    const bool is_last = stage + 1 == radices.size();
    include_butterfly(shader, radix, included);
    shader.include("fourier/stage.wgsl",
                   {{"stage", text(stage)},
                    {"radix", digits(radix)},
                    {"others", digits(radix - 1)},
                    {"done", digits(done)},
                    {"points", digits(points)},
                    {"lines", digits(lines)},
                    {"turns", digits(ceil_div(lines * points / radix, kWorkgroupSize))},
                    {"across", digits(is_first ? reads_across : is_last && writes_across)},
                    {"first", digits(is_first)},
                    {"last", digits(is_last)}});
    done *= radix;
  }
  shader.include("fourier/pass.wgsl",
                 {{"stages", text(radices.size())},
                  {"lines", digits(lines)},
                  {"held", digits(round_up<std::int64_t>(lines * points, 16))}});
  shader.dispatch(ceil_div(line_count, lines));
}

}  // namespace nk::wgpu
