#include "backends/cpu/fourier/plan.h"

#include <cstring>

#include "backends/cpu/fourier/transform.h"
#include "backends/cpu/kernel_set.h"
#include "core/support/sized_cache.h"

namespace nk::cpu {
namespace {

constexpr std::size_t kCachedFourierPlans = 128;
constexpr std::size_t kCachedFourierBytes = 128 << 20;

// A pass of a prime radix takes about that many steps for each point.
double cost_of_passes(std::int64_t points) {
  std::int64_t steps = 0;
  for (const std::int64_t prime : prime_factors(points)) steps += prime;
  return static_cast<double>(steps) * static_cast<double>(points);
}

void transform_filter(const FourierMethod& method, FourierPlan& plan) {
  FourierMethod plain = method;
  plain.length = plain.points = plain.padded;
  const LineTransform transform(plain, Fourier::Form::forward, 1);
  std::vector<FourierPlan::CacheLine> memory(transform.scratch_bytes() / kCacheLine);
  const std::int64_t size = itemsize(method.parts);
  std::byte* filter = plan.chirp.data() + 2 * size * method.points;
  transform.run(plan, {filter, filter + size, 2, 0, 1, -1}, {filter, filter + size, 2}, 1,
                memory[0].bytes);
}

// Never destroyed, since other threads may compute while the process exits.
auto& fourier_plans =
    *new SizedCache<FourierMethod, const FourierPlan>(kCachedFourierPlans, kCachedFourierBytes);

}  // namespace

FourierMethod::FourierMethod(DType parts, std::int64_t length, bool is_real)
    : parts(parts),
      length(length),
      points(is_real && length % 2 == 0 ? length / 2 : length),
      padded(padded_length(points)) {
  // Two transforms, and the products around them.
  if (cost_of_passes(points) <= 3 * cost_of_passes(padded)) padded = points;
}

void FourierMethod::split() {
  for (std::int64_t divisor = 2; divisor * divisor <= padded; ++divisor) {
    if (padded % divisor == 0) rows = divisor;
  }
}

FourierPlan::FourierPlan(const FourierMethod& method) {
  const FourierRoutines& routines = kernel_set().find_fourier(method.parts);
  along_rows = routines.plan(method.columns());
  if (method.is_split()) {
    down_columns = routines.plan(method.rows);
    split = split_table(method.parts, method.padded);
    fine_bits = nk::fine_bits(method.padded);
    const UnitRoots roots(method.padded);
    const std::int64_t lanes = routines.lanes;
    FourierTable lines;
    extend_table(lines, method.parts, method.rows * lanes,
                 [&](std::int64_t i) { return roots[i / lanes * (i % lanes) % method.padded]; });
    by_lane.resize(ceil_div(lines.size(), sizeof(CacheLine)));
    routines.gather({by_lane[0].bytes, 0, method.rows, lanes},
                    {lines.data(), lines.data() + itemsize(method.parts), 2 * lanes, 2});
  }
  if (method.is_halved()) {
    const UnitRoots roots(method.length);
    extend_table(untangling, method.parts, method.points / 2 + 1, [&](std::int64_t k) {
      const std::complex<double> root = roots[k];
      return std::complex(root.imag(), -root.real());
    });
  }
  if (method.uses_chirp()) {
    chirp = chirp_table(method.parts, method.points, method.padded);
    transform_filter(method, *this);
  }
}

std::shared_ptr<const FourierPlan> plan_for(const FourierMethod& method) {
  const std::int64_t entries = (method.is_split() ? 16 : 1) * method.columns() +
                               (method.is_halved() ? method.points / 2 : 0) +
                               (method.uses_chirp() ? method.points + method.padded : 0);
  return fourier_plans.get(method, entries * 2 * itemsize(method.parts),
                           [&] { return std::make_shared<const FourierPlan>(method); });
}

}  // namespace nk::cpu
