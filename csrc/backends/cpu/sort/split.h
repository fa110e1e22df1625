#pragma once

#include <array>
#include <cmath>

#include "backends/cpu/sort/row_words.h"
#include "backends/cpu/sort/word_sort.h"

namespace nk::cpu {

// Some of a segment's words, sorted. Their places look random, but depend only on the segment's.
template <class Word>
class Sample {
 public:
  Sample(RowWords<Word>& row, const Segment<Word>& segment, std::int64_t count)
      : memory_(3 * count * sizeof(std::int64_t)),
        words_(reinterpret_cast<Word*>(memory_.data())),
        count_(count),
        segment_(segment),
        index_mask_(row.index_mask()) {
    auto* places = reinterpret_cast<std::int64_t*>(memory_.data()) + count;
    const std::uint64_t stride = std::min<std::uint64_t>(segment.size() / count, UINT32_MAX);
    const double spacing = static_cast<double>(segment.size() - stride) / (count - 1);
    std::uint64_t state = segment.size();
    for (std::int64_t i = 0; i < count; ++i) {
      state = state * 6364136223846793005U + 1;  // Knuth's linear congruential generator.
      places[i] = segment.begin + static_cast<std::int64_t>(i * spacing) +
                  static_cast<std::int64_t>((state >> 32) * stride >> 32);
    }
    if (segment.words == nullptr) {
      auto* elements = reinterpret_cast<std::byte*>(places + count);
      row.plan.gather(elements, row.row.input, row.plan.length, places, count);
      row.make(words_, elements, count, 0);
    } else {
      for (std::int64_t i = 0; i < count; ++i) words_[i] = segment.words[places[i]];
    }
    sort_words(row.routines, words_, count);
  }

  // The one key that is likeliest to be at `rank`.
  Bounds<Word> at(std::int64_t rank) const {
    const Word word = words_[std::min(static_cast<std::int64_t>(share(rank) * count_), count_ - 1)];
    return {word & ~index_mask_, word | index_mask_};
  }

  // Keys that very likely enclose the ranks in [begin, end), as in Floyd and Rivest's selection.
  // Where ties make those enclose nearly all, it is one key, so that a split still gains something.
  Bounds<Word> around(std::int64_t begin, std::int64_t end) const {
    const auto low = static_cast<std::int64_t>(std::floor(estimate(begin, -1)));
    const auto high = static_cast<std::int64_t>(estimate(end, 1));
    const Bounds<Word> bounds{low < 0 ? 0 : words_[low] & ~index_mask_,
                              high >= count_ ? ~Word{0} : words_[high] | index_mask_};
    const Outside outside{std::lower_bound(words_, words_ + count_, bounds.low) - words_,
                          words_ + count_ - std::upper_bound(words_, words_ + count_, bounds.high)};
    return 4 * (outside.below + outside.above) < count_ ? at((begin + end) / 2) : bounds;
  }

 private:
  double share(std::int64_t rank) const {
    return static_cast<double>(rank - segment_.begin) / segment_.size();
  }
  // Where `rank` falls in the sample, moved to one side by a safe margin.
  double estimate(std::int64_t rank, int side) const {
    constexpr double kDeviations = 2.5;
    const double p = share(rank);
    return p * count_ + side * (kDeviations * std::sqrt(count_ * p * (1 - p)) + 1);
  }

  Workspace memory_;
  Word* words_;
  std::int64_t count_;
  Segment<Word> segment_;
  Word index_mask_;
};

// Moves a segment's words to `target` in three parts: below, within and above the bounds. Each
// keeps its order, so the outcome is the same however many threads share the work. Parts with no
// rank that the outputs hold are left unwritten, and so are the outer ones if `only_within`.
template <class Word>
std::array<Segment<Word>, 3> split(RowWords<Word>& row, const Segment<Word>& segment,
                                   Bounds<Word> bounds, Word* target, int threads,
                                   bool only_within = false) {
  const SortPlan& plan = row.plan;
  const Chunks chunks(segment.begin, segment.end, threads);
  // A selection usually needs only the middle part, and then one pass over the input is enough.
  Word* const stash = segment.words == nullptr && 2 * plan.count <= plan.length
                          ? row.buffers[target == row.buffers[0] ? 1 : 0]
                          : nullptr;
  struct Piece {
    std::int64_t begin;
    std::int64_t size;
  };
  SmallVector<std::array<Piece, 3>, 8> pieces(chunks.count(), {});

  chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    Outside outside;
    row.read(segment.words, begin, end,
             [&](const Word* words, std::int64_t at, std::int64_t count) {
               const auto [below, above] = row.routines.count_outside(words, count, bounds);
               if (stash != nullptr && below + above < count) {
                 row.routines.keep(stash + at - outside.below - outside.above, count, words, count,
                                   bounds);
               }
               outside = {outside.below + below, outside.above + above};
             });
    pieces[chunk] = {
        {{0, outside.below}, {0, end - begin - outside.below - outside.above}, {0, outside.above}}};
  });

  std::array<Segment<Word>, 3> parts;
  std::array<bool, 3> is_wanted{};
  std::int64_t rank = segment.begin;
  for (int part = 0; part < 3; ++part) {
    const std::int64_t begin = rank;
    for (auto& piece : pieces) piece[part].begin = std::exchange(rank, rank + piece[part].size);
    parts[part] = {target, begin, rank, segment.shift};
    is_wanted[part] =
        (part == 1 || !only_within) &&
        std::max(begin, plan.sort.first) < std::min(rank, plan.sort.first + plan.count);
  }

  // An outer part with any words in it cannot wrap round.
  const std::array<Bounds<Word>, 3> ranges{
      {{0, bounds.low - 1}, bounds, {bounds.high + 1, ~Word{0}}}};
  chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    std::array<Piece, 3> left = pieces[chunk];
    for (int part = 0; part < 3; ++part) left[part].size *= is_wanted[part];
    if (stash != nullptr)
      std::copy_n(stash + begin, std::exchange(left[1].size, 0), target + left[1].begin);
    if (left[0].size + left[1].size + left[2].size == 0) return;
    row.read(segment.words, begin, end, [&](const Word* words, std::int64_t, std::int64_t count) {
      for (int part = 0; part < 3; ++part) {
        auto& [at, room] = left[part];
        if (room == 0) continue;
        const std::int64_t kept = row.routines.keep(target + at, room, words, count, ranges[part]);
        at += kept;
        room -= kept;
      }
    });
  });
  return parts;
}

// Twins come out of a sort of values in the order of their bits. This writes one set of them again,
// in the order of the input.
template <class Word>
void restore_twins(RowWords<Word>& row, Bounds<std::uint64_t> keys, int threads) {
  const Bounds<Word> bounds{static_cast<Word>(keys.low), static_cast<Word>(keys.high)};
  row.write(split(row, row.whole(), bounds, row.buffers[1], threads, true)[1], threads);
}

}  // namespace nk::cpu
