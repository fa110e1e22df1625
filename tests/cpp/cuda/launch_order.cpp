// Checks that launches wait for all that they collide with, and for nothing else.
#include "backends/cuda/runtime/launch_order.h"

#include <iostream>
#include <random>

namespace {

using nk::cuda::Footprint;
using Footprints = std::vector<Footprint>;
using Numbers = std::vector<std::size_t>;

bool independent_launches_run_side_by_side() {
  nk::cuda::LaunchOrder order;
  const Footprint read{0, 8, false};
  return order.add(Footprints{{0, 8, true}}).empty() &&
         order.add(Footprints{read, {8, 12, true}}) == Numbers{0} &&
         order.add(Footprints{read, {12, 16, true}}) == Numbers{0} &&
         order.add(Footprints{{16, 20, true}}).empty() &&
         order.add(Footprints{{7, 8, true}}) == Numbers{2, 1};
}

// Long enough for several windows, with collisions that reach across them.
bool collisions_keep_their_order() {
  constexpr std::size_t kCount = 1700;
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
  nk::cuda::LaunchOrder order;
  Footprints earlier;
  std::vector<std::bitset<kCount>> ancestors(kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    const std::uint64_t begin = random() % 3000;
    const Footprint own{begin, begin + 1 + random() % 9, random() % 2 == 0};
    for (const std::size_t awaited : order.add({&own, 1})) {
      ancestors[i] |= ancestors[awaited];
      ancestors[i].set(awaited);
    }
    for (std::size_t j = 0; j < i; ++j) {
      const bool overlaps = own.begin < earlier[j].end && earlier[j].begin < own.end;
      if (overlaps && (own.is_written || earlier[j].is_written) && !ancestors[i][j]) return false;
    }
    earlier.push_back(own);
  }
  return true;
}

}  // namespace

int main() {
  int failures = 0;
  const auto expect = [&](bool holds, const char* what) {
    if (holds) return;
    std::cerr << "failed: " << what << "\n";
    ++failures;
  };
  expect(independent_launches_run_side_by_side(), "independent launches run side by side");
  expect(collisions_keep_their_order(), "collisions keep their order");
  return failures;
}
