#include "backends/cpu/sort/counting.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/sort/split.h"

namespace nk::cpu {
namespace {

// `ends` holds the rank that follows each bin.
template <class Bits>
void fill_bins(const RowWords<std::uint32_t>& row, std::span<const std::int64_t> ends,
               int threads) {
  const SortPlan& plan = row.plan;
  const std::int64_t first = plan.sort.first;
  auto* values = reinterpret_cast<Bits*>(row.row.values);
  const Chunks chunks(first, first + plan.count, threads);
  chunks.for_each([&](std::int64_t, std::int64_t rank, std::int64_t end) {
    const Workspace memory(kTileWords * (sizeof(std::uint32_t) + sizeof(Bits)));
    auto* keys = reinterpret_cast<std::uint32_t*>(memory.data());
    auto* elements = reinterpret_cast<Bits*>(keys + kTileWords);
    const std::int64_t first_bin = std::ranges::upper_bound(ends, rank) - ends.begin();
    for_each_tile(first_bin, std::ssize(ends), [&](std::int64_t start, std::int64_t count) {
      if (rank == end) return;
      std::iota(keys, keys + count, start);
      row.routines.decode(reinterpret_cast<std::byte*>(elements), keys, count, plan.layout.flip);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t next = std::min(ends[start + i], end);
        // Short bins are filled without a loop, and the next bin overwrites the excess.
        constexpr std::int64_t kBurst = 32 / sizeof(Bits);
        const Bits element = elements[i];
        for (; rank < next && rank + kBurst <= end; rank += kBurst)
          std::fill_n(values + (rank - first), kBurst, element);
        for (; rank < next; ++rank) values[rank - first] = element;
        rank = next;
      }
    });
  });
}

}  // namespace

void sort_by_counting(RowWords<std::uint32_t>& row, int threads) {
  const SortPlan& plan = row.plan;
  const std::int64_t bins = std::int64_t{1} << plan.key_bits();
  const Chunks chunks(0, plan.length, threads, std::max(kLeastShare, kElementsPerBin * bins));
  // For each chunk and bin, first a count, and then the rank of its next element.
  static_assert(kElementsPerBin * sizeof(std::uint32_t) >= sizeof(std::int64_t));
  auto* const tables = reinterpret_cast<std::int64_t*>(row.buffers[0]);

  chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    std::int64_t* counts = tables + chunk * bins;
    std::fill_n(counts, bins, 0);
    row.read(nullptr, begin, end, [counts](const auto* keys, std::int64_t, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) ++counts[keys[i]];
    });
  });
  const bool fills = row.row.indices == nullptr;
  std::int64_t total = 0;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    for (std::int64_t i = bin; i < chunks.count() * bins; i += bins)
      tables[i] = std::exchange(total, total + tables[i]);
    if (fills) tables[bin] = total;
  }

  if (fills) {
    const std::span<const std::int64_t> ends(tables, bins);
    (plan.size == 1 ? fill_bins<std::uint8_t> : fill_bins<std::uint16_t>)(row, ends, threads);
    for (const auto& keys : plan.twins) {
      if (row.met_twins()) restore_twins(row, keys, threads);
    }
    return;
  }

  chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    row.read(nullptr, begin, end, [&](const auto* keys, std::int64_t start, std::int64_t count) {
      std::int64_t* const ranks = tables + chunk * bins;
      std::int64_t* const indices = row.row.indices;
      const std::int64_t first = plan.sort.first;
      const std::uint64_t wanted = plan.count;
      for (std::int64_t i = 0; i < count; ++i) {
        const std::uint64_t place = ranks[keys[i]]++ - first;
        if (place < wanted) indices[place] = start + i;
      }
    });
  });
  if (row.row.values == nullptr) return;
  Chunks(0, plan.count, threads).for_each([&](std::int64_t, std::int64_t begin, std::int64_t end) {
    plan.gather(row.row.values + begin * plan.size, row.row.input, plan.length,
                row.row.indices + begin, end - begin);
  });
}

}  // namespace nk::cpu
