#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/sort/chunks.h"
#include "backends/cpu/sort/plan.h"

namespace nk::cpu {

// The words of the ranks in [begin, end), in no particular order but that ties keep theirs.
template <class Word>
struct Segment {
  std::int64_t size() const { return end - begin; }

  // A buffer with a place for each rank of the row. Null while the words are yet to be made.
  Word* words;
  std::int64_t begin;
  std::int64_t end;
  // How many of the keys' low bits the words lack.
  int shift;
};

// Makes words of a row's input, and its outputs of words.
template <class Word>
class RowWords {
 public:
  // The two buffers take a word for each element, but one of them is an output where that fits.
  static std::int64_t scratch_bytes(const SortPlan& plan) {
    return (works_in_output(plan) ? 1 : 2) * buffer_bytes(plan);
  }

  RowWords(const SortPlan& plan, const SortRow& row, std::byte* scratch)
      : plan(plan), routines(plan.routines.of<Word>()), row(row), layout_(plan.layout) {
    void* output = row.indices != nullptr ? static_cast<void*>(row.indices) : row.values;
    buffers = {static_cast<Word*>(works_in_output(plan) ? output : scratch + buffer_bytes(plan)),
               reinterpret_cast<Word*>(scratch)};
  }

  Segment<Word> whole() const { return {nullptr, 0, plan.length, layout_.shift}; }
  Word index_mask() const { return (Word{1} << layout_.index_bits) - 1; }
  // Whether words with equal keys are known to be ties.
  bool is_exact(int shift) const { return shift <= idle_bits_; }
  // Whether any words so far were made of -0.0, NaN or a bool above 1.
  bool met_twins() const { return met_twins_.load(std::memory_order_relaxed); }

  // Spends no bits of a word on what all keys of the row have in common.
  void survey(int threads) {
    const Chunks chunks(0, plan.length, threads);
    constexpr Spread<Word> kEmpty{~Word{0}, 0, 0, ~Word{0}};
    SmallVector<Spread<Word>, 8> spreads(chunks.count(), kEmpty);
    chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
      const Workspace tile(kTileWords * sizeof(Word));
      auto* keys = reinterpret_cast<Word*>(tile.data());
      for_each_tile(begin, end, [&](std::int64_t start, std::int64_t count) {
        routines.pack(keys, row.input + start * plan.size, count, {layout_.flip}, 0);
        routines.widen(spreads[chunk], keys, count);
      });
    });
    Spread<Word> all = kEmpty;
    for (const auto& [least, most, in_any, in_all] : spreads) {
      all = {std::min(all.least, least), std::max(all.most, most), all.in_any | in_any,
             all.in_all & in_all};
    }
    layout_.least = all.least;
    layout_.shift =
        std::max(0, static_cast<int>(std::bit_width(all.most - all.least)) - key_room());
    idle_bits_ = std::countr_zero(all.in_any ^ all.in_all);
  }

  // The words of any elements of the row's dtype, as if they began at index `first`.
  void make(Word* words, const std::byte* elements, std::int64_t count, std::int64_t first) {
    if (row.indices != nullptr) return routines.pack(words, elements, count, layout_, first);
    if (routines.encode(words, elements, count, layout_.flip) && !met_twins())
      met_twins_.store(true, std::memory_order_relaxed);
  }

  // Calls body(words, start, count) for each tile of [begin, end) in a segment's `buffer`.
  template <class Body>
  void read(const Word* buffer, std::int64_t begin, std::int64_t end, const Body& body) {
    const Workspace memory(kTileWords * sizeof(Word));
    auto* tile = reinterpret_cast<Word*>(memory.data());
    for_each_tile(begin, end, [&](std::int64_t start, std::int64_t count) {
      if (buffer == nullptr) make(tile, row.input + start * plan.size, count, start);
      body(buffer == nullptr ? tile : buffer + start, start, count);
    });
  }

  // Bounded as SortPlan::gather is.
  const std::byte* element_of(Word word) const {
    return row.input + std::min<Word>(word & index_mask(), plan.length - 1) * plan.size;
  }
  // Whether the words all stand for the same 64 bits, which is why keys most often agree.
  bool are_copies(const Word* words, const Word* end) const {
    const std::byte* first = element_of(*words);
    return plan.size == 8 && std::all_of(words + 1, end, [&](Word word) {
             return std::memcmp(element_of(word), first, 8) == 0;
           });
  }

  int finer(int shift) const { return std::max(0, shift - key_room()); }
  // For words whose keys agree as far as they go: puts the keys' next bits in their place.
  void refine(Word* words, std::int64_t total, int finer_shift) const {
    const Workspace memory(3 * kTileWords * sizeof(std::int64_t));
    auto* indices = reinterpret_cast<std::int64_t*>(memory.data());
    auto* keys = reinterpret_cast<Word*>(indices + kTileWords);
    auto* elements = reinterpret_cast<std::byte*>(indices + 2 * kTileWords);
    for_each_tile(0, total, [&](std::int64_t start, std::int64_t count) {
      routines.unpack(indices, words + start, count, index_mask(), 0);
      plan.gather(elements, row.input, plan.length, indices, count);
      routines.pack(keys, elements, count, {layout_.flip, layout_.least, finer_shift}, 0);
      for (std::int64_t i = 0; i < count; ++i)
        words[start + i] = keys[i] << layout_.index_bits | indices[i];
    });
  }

  // Writes the outputs for those of the segment's ranks that are wanted.
  void write(const Segment<Word>& segment, int threads) const {
    const std::int64_t first = plan.sort.first;
    const Chunks chunks(std::max(segment.begin, first), std::min(segment.end, first + plan.count),
                        threads);
    chunks.for_each([&](std::int64_t, std::int64_t begin, std::int64_t end) {
      if (begin >= end) return;
      const Word* words = segment.words + begin;
      const std::int64_t place = begin - first;
      if (row.indices == nullptr)
        return routines.decode(row.values + place * plan.size, words, end - begin, layout_.flip);
      routines.unpack(row.indices + place, words, end - begin, index_mask(), 0);
      if (row.values != nullptr) {
        plan.gather(row.values + place * plan.size, row.input, plan.length, row.indices + place,
                    end - begin);
      }
    });
  }

  const SortPlan& plan;
  const WordRoutines<Word>& routines;
  const SortRow row;
  // The first may be an output.
  std::array<Word*, 2> buffers;

 private:
  static bool works_in_output(const SortPlan& plan) {
    return plan.is_whole() && sizeof(Word) == (plan.sort.gives_indices() ? 8 : plan.size);
  }
  static std::int64_t buffer_bytes(const SortPlan& plan) {
    return round_up<std::int64_t>(plan.length * sizeof(Word), kCacheLine);
  }
  int key_room() const { return 64 - layout_.index_bits; }

  WordLayout layout_;
  // The low bits that are the same in all keys.
  int idle_bits_ = 0;
  std::atomic<bool> met_twins_{false};
};

}  // namespace nk::cpu
