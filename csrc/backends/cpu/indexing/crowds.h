#pragma once

#include <bit>
#include <cstring>
#include <vector>

#include "backends/cpu/indexing/scatter_layout.h"

// A float sum into a large target cannot afford a bin for each place. So only the crowded places,
// which get well over kShortSum values, are given one.
namespace nk::cpu {

// `bits` well-mixed bits, from 1 to 63 (Fibonacci hashing).
inline std::uint64_t hash_offset(std::int64_t offset, int bits) {
  return static_cast<std::uint64_t>(offset) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

// Counts the values for each place, in a sample that depends on nothing but their order. Places
// share counters, which can only make one seem more crowded.
class Census {
 public:
  static std::int64_t bytes_for(std::int64_t positions) {
    return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(positions >> kSamplingBits));
  }

  Census(std::byte* memory, std::int64_t bytes)
      : counts_(reinterpret_cast<std::uint8_t*>(memory)),
        bits_(std::countr_zero<std::uint64_t>(bytes)) {
    std::memset(memory, 0, bytes);
  }

  // The batch starts at position number `first`.
  void count(const Offsets& offsets, std::int64_t first, std::int64_t size) {
    // A copy, which the stores below cannot be thought to change.
    Census census = *this;
    constexpr std::int64_t kGroup = 1 << kSamplingBits;
    for (std::int64_t i = 0; i + kGroup <= size; i += kGroup) {
      // One from each group, but not always the same one, or a regular pattern could hide.
      const std::int64_t offset = offsets[i + hash_offset(first + i, kSamplingBits)];
      census.lowest_ = std::min(census.lowest_, offset);
      census.highest_ = std::max(census.highest_, offset);
      std::uint8_t& count = census.counter(offset);
      if (count == kMostSamples) census.has_crowds_ = true;
      if (count <= kMostSamples) ++count;
    }
    *this = census;
  }

  bool has_crowds() const { return has_crowds_; }
  bool is_crowded(std::int64_t offset) const { return counter(offset) > kMostSamples; }
  // The range of the sample's offsets, which holds all but a few of the others.
  std::int64_t lowest() const { return lowest_; }
  std::int64_t span() const { return highest_ - lowest_ + 1; }

 private:
  static constexpr int kSamplingBits = 3;
  // A counter meets one sample on average, and chance alone almost never gives it so many.
  static constexpr int kMostSamples = 12;

  // Neighbouring places have neighbouring counters, for the sake of sorted positions.
  std::uint8_t& counter(std::int64_t offset) const {
    constexpr int kNeighbourBits = 10;
    return counts_[(hash_offset(offset >> kNeighbourBits, bits_) + offset) &
                   ((std::uint64_t{1} << bits_) - 1)];
  }

  std::uint8_t* counts_;
  int bits_;
  bool has_crowds_ = false;
  std::int64_t lowest_ = INT64_MAX;
  std::int64_t highest_ = INT64_MIN;
};

// A row of bins for each place that has asked for one.
class SparseBins {
 public:
  SparseBins(const Combiner& combiner, std::int64_t width) : combiner_(combiner), width_(width) {}

  // Replaces offsets in the output by those of their bins, which start at the address returned.
  std::byte* find(Offsets& offsets, std::int64_t size);
  // Combines all the bins into the output.
  void finish(std::byte* output, std::int64_t step);

 private:
  static constexpr std::int64_t kVacant = -1;

  std::int64_t& entry_for(std::int64_t offset);

  const Combiner& combiner_;
  std::int64_t width_;
  // For each row, its offset in the output.
  std::vector<std::int64_t> places_;
  // A hash table of row numbers, with linear probing.
  std::vector<std::int64_t> table_;
  std::vector<std::byte> bins_;
};

}  // namespace nk::cpu
