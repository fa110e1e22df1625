#include "backends/cpu/sort/network.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/runtime/workspace.h"

namespace nk::cpu {
namespace {

// Of a panel's words, which stay in the first-level cache.
constexpr std::int64_t kNetworkBytes = 8 << 10;

// Batcher's odd-even merge sort, less the comparators that reach past the end.
std::vector<Comparator> odd_even_merges(std::int64_t length) {
  std::vector<Comparator> comparators;
  for (std::int64_t run = 1; run < length; run *= 2) {
    for (std::int64_t gap = run; gap > 0; gap /= 2) {
      for (std::int64_t i = gap % run; i + gap < length; ++i) {
        const bool leads = (i - gap % run) / gap % 2 == 0;
        if (leads && i / (2 * run) == (i + gap) / (2 * run))
          comparators.push_back({static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i + gap)});
      }
    }
  }
  return comparators;
}

}  // namespace

SortingNetwork::SortingNetwork(const SortPlan& plan)
    : comparators_(odd_even_merges(plan.length)),
      most_rows_(std::bit_floor<std::uint64_t>(
          std::max(kNetworkLanes, kNetworkBytes / plan.word_size / plan.length))),
      copy_values_(kernel_set().find_copy(plan.dtype)),
      copy_indices_(kernel_set().find_copy(DType::int64)) {}

template <class Word>
void SortingNetwork::sort_as(const SortPlan& plan, const SortPanel& panel) const {
  const WordRoutines<Word>& routines = plan.routines.of<Word>();
  // Each row becomes a column. With a power of two of them, a shift turns a place into an index.
  const std::uint64_t columns = std::bit_ceil<std::uint64_t>(std::max(panel.rows, kNetworkLanes));
  const auto width = static_cast<std::int64_t>(columns);
  const std::int64_t total = plan.length * width;
  const std::int64_t skipped = plan.sort.first * width;
  const std::int64_t wanted = plan.count * width;

  const Workspace memory(total * (plan.size + 2 * sizeof(Word) + sizeof(std::int64_t)));
  auto* const words = reinterpret_cast<Word*>(memory.data());
  Word* const places = words + total;
  auto* const indices = reinterpret_cast<std::int64_t*>(places + total);
  auto* const elements = reinterpret_cast<std::byte*>(indices + total);
  const auto transposed = [&](void* data) { return Tile{static_cast<std::byte*>(data), 1, width}; };

  if (panel.rows < width) std::memset(elements, 0, total * plan.size);
  copy_values_(transposed(elements), panel.input, panel.rows, plan.length);
  if (!plan.sort.gives_indices() && !routines.encode(words, elements, total, plan.layout.flip)) {
    routines.run_network(comparators_, words, nullptr, total, width);
    routines.decode(elements, words + skipped, wanted, plan.layout.flip);
    return copy_values_(panel.values, transposed(elements), panel.rows, plan.count);
  }

  routines.pack(words, elements, total, plan.layout, 0);
  routines.run_network(comparators_, words, places, total, width);
  if (plan.sort.gives_values()) {
    routines.unpack(indices, places + skipped, wanted, ~Word{0}, 0);
    plan.gather(memory.data(), elements, total, indices, wanted);
    copy_values_(panel.values, transposed(memory.data()), panel.rows, plan.count);
  }
  if (plan.sort.gives_indices()) {
    routines.unpack(indices, places + skipped, wanted, ~Word{0}, std::countr_zero(columns));
    copy_indices_(panel.indices, transposed(indices), panel.rows, plan.count);
  }
}

void SortingNetwork::sort(const SortPlan& plan, const SortPanel& panel) const {
  if (plan.word_size == 4) return sort_as<std::uint32_t>(plan, panel);
  sort_as<std::uint64_t>(plan, panel);
}

}  // namespace nk::cpu
