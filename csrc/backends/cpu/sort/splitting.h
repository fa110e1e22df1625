#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "backends/cpu/sort/split.h"

namespace nk::cpu {

// Segments up to this long are sorted, even if only one of their ranks is wanted.
inline constexpr std::int64_t kLongestUnsplit = 256;

// Sorts, partitions or selects from one row. Segments are split until each is unwanted, all ties,
// or fit for one thread to sort. All threads share the splits of a long segment, and the short ones
// then make a task each.
template <class Word>
class SplittingSort {
 public:
  SplittingSort(RowWords<Word>& row, int threads)
      : row_(row),
        plan_(row.plan),
        threads_(threads),
        share_(threads == 1 ? plan_.length : std::max(kLeastShare, plan_.count / threads)) {}

  void run() {
    // A float's highest bits mostly tell it apart, so a selection saves the pass.
    if (plan_.layout.shift > 0 && plan_.size == 8 &&
        (is_integer(plan_.dtype) || (plan_.is_whole() && !plan_.is_partition()))) {
      row_.survey(threads_);
    }
    order({row_.whole()}, threads_);
    if (!tasks_.empty()) {
      std::ranges::sort(tasks_, std::greater(), [](const Task& t) { return t.segment.size(); });
      // The longest first, whichever thread is free.
      std::atomic<std::size_t> next{0};
      parallel_for(std::ssize(tasks_), threads_,
                   [&](std::int64_t, int) { order(tasks_[next++], 1); });
    }
    for (std::size_t i = 0; i < plan_.twins.size(); ++i) {
      if ((written_twins_ >> i & 1U) != 0) restore_twins(row_, plan_.twins[i], threads_);
    }
  }

 private:
  // Samples can be unlucky, but not this often unless the input was made to fool them.
  static constexpr int kMostSplits = 32;
  // With more pivots, a sort is faster.
  static constexpr std::int64_t kMostPivots = 8;

  struct Task {
    Segment<Word> segment;
    // Whether all keys are equal, as far as the words hold them.
    bool is_level = false;
    // Once set, it holds for all parts, so that a partition cannot show how a sort was shared out.
    bool must_sort = false;
    int splits = 0;
  };

  void order(Task task, int threads) {
    Segment<Word>& segment = task.segment;
    std::int64_t begin = std::max(segment.begin, plan_.sort.first);
    std::int64_t end = std::min(segment.end, plan_.sort.first + plan_.count);
    if (begin >= end) return;
    const std::int64_t shares = threads == 1 ? 1 : (segment.size() + share_ / 2) / share_;
    if (threads > 1 && shares < 2) return tasks_.push_back(task);

    const auto* first_pivot = std::ranges::lower_bound(plan_.sort.pivots, begin);
    const std::int64_t pivots = std::ranges::lower_bound(plan_.sort.pivots, end) - first_pivot;
    if (plan_.is_partition() && pivots == 0 && !task.must_sort) return row_.write(segment, threads);
    if (task.is_level) {
      if (row_.is_exact(segment.shift)) return write_sorted(segment, threads);
      segment.shift = row_.finer(segment.shift);
      Chunks(segment.begin, segment.end, threads).for_each([&](auto, auto from, auto to) {
        row_.refine(segment.words + from, to - from, segment.shift);
      });
    }

    if (pivots > 0) {
      begin = first_pivot[pivots / 2];
      end = begin + 1;
    }
    task.must_sort |= pivots > kMostPivots || 2 * (end - begin) > segment.size() ||
                      segment.size() <= kLongestUnsplit * std::max<std::int64_t>(pivots, 1) ||
                      task.splits >= kMostSplits;
    if (task.must_sort && (shares < 2 || task.splits >= 2 * kMostSplits)) return sort(segment);

    const Bounds<Word> bounds =
        task.must_sort ? Sample(row_, segment, kTileWords)
                             .at(segment.begin + segment.size() / shares * (shares / 2))
                       : Sample(row_, segment, sample_size(segment)).around(begin, end);
    Word* target = row_.buffers[segment.words == row_.buffers[0] ? 1 : 0];
    const auto parts = split(row_, segment, bounds, target, threads);
    const bool is_one_key = (bounds.low | row_.index_mask()) == bounds.high;
    for (int part = 0; part < 3; ++part)
      order({parts[part], part == 1 && is_one_key, task.must_sort, task.splits + 1}, threads);
  }

  static std::int64_t sample_size(const Segment<Word>& segment) {
    return std::clamp<std::int64_t>(std::llround(std::sqrt(segment.size())), 64, kTileWords);
  }

  void sort(Segment<Word> segment) {
    if (segment.words == nullptr) {
      segment.words = row_.buffers[0];
      row_.make(segment.words, row_.row.input, plan_.length, 0);
    }
    sort_fully(segment.words + segment.begin, segment.size(), segment.shift);
    write_sorted(segment, 1);
  }

  // Sorts the words, and then each run that only the keys' missing bits can put in order.
  void sort_fully(Word* words, std::int64_t count, int shift) const {
    sort_words(row_.routines, words, count);
    if (row_.is_exact(shift)) return;
    const Word mask = row_.index_mask();
    const auto agree = [mask](Word a, Word b) { return (a ^ b) <= mask; };
    Word* const end = words + count;
    for (Word* next = words; next < end;) {
      // Several runs are found before any is sorted, so that their elements are fetched together.
      std::array<std::pair<Word*, Word*>, 16> runs;
      std::size_t found = 0;
      while (found < runs.size()) {
        Word* const run = std::adjacent_find(next, end, agree);
        for (next = run; next < end && agree(*run, *next); ++next) {
          if (next - run < 8) __builtin_prefetch(row_.element_of(*next));
        }
        if (run == end) break;
        runs[found++] = {run, next};
      }
      for (const auto& [run, run_end] : std::span(runs).first(found)) {
        if (row_.are_copies(run, run_end)) continue;
        row_.refine(run, run_end - run, row_.finer(shift));
        sort_fully(run, run_end - run, row_.finer(shift));
      }
    }
  }

  void write_sorted(const Segment<Word>& segment, int threads) {
    for (std::size_t i = 0; i < plan_.twins.size() && row_.met_twins(); ++i) {
      const Word* end = segment.words + segment.end;
      const Word* twin =
          std::lower_bound<const Word*>(segment.words + segment.begin, end, plan_.twins[i].low);
      if (twin < end && *twin <= plan_.twins[i].high) written_twins_ |= 1U << i;
    }
    row_.write(segment, threads);
  }

  RowWords<Word>& row_;
  const SortPlan& plan_;
  const int threads_;
  // About how many elements make a task.
  const std::int64_t share_;
  std::vector<Task> tasks_;
  // A bit for each set of twins that may be out of order in the output.
  std::atomic<unsigned> written_twins_{0};
};

}  // namespace nk::cpu
