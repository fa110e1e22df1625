#include "backends/cpu/sort/word_sort.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <functional>

#include "backends/cpu/entry.h"
#include "core/runtime/lent_sort.h"

namespace nk::cpu {
namespace {

std::atomic<const LentSort*> lent_sort{nullptr};

// NumPy sorts this many words in registers. For more, its AVX-512 partition is ten times slower on
// Zen 4 than ours.
constexpr std::int64_t kLongestLeaf = 256;
static_assert(kLongestLeaf >= kShortestPartition);

template <class Word>
void library_sort(Word* words, std::int64_t count) {
  if (const LentSort* lent = lent_sort.load(std::memory_order_acquire)) {
    const auto [sort, context] = sizeof(Word) == 4 ? lent->uint32 : lent->uint64;
    if (sort(words, count, context) == 0) return;
  }
  std::sort(words, words + count);
}

// After `depth` levels the library takes over, whose worst case is n log n.
template <class Word>
void quicksort(const WordRoutines<Word>& routines, Word* words, std::int64_t count, int depth) {
  for (; count > kLongestLeaf && depth > 0; --depth) {
    std::array<Word, 15> sample;
    // An odd step keeps out of time with data whose period is a power of two.
    const std::int64_t step = (count / std::ssize(sample) - 1) | 1;
    for (std::int64_t i = 0; i < std::ssize(sample); ++i) sample[i] = words[step / 2 + i * step];
    library_sort(sample.data(), sample.size());
    const Word* pivot = &sample[sample.size() / 2];

    const std::int64_t lower = routines.partition(words, count, *pivot);
    std::int64_t unsorted = lower;
    // A common pivot is set apart with its equals, which need no more work.
    if ((pivot[-1] == *pivot || pivot[1] == *pivot) && lower > kLongestLeaf)
      unsorted = *pivot == 0 ? 0 : routines.partition(words, lower, *pivot - 1);
    quicksort(routines, words, unsorted, depth - 1);
    words += lower;
    count -= lower;
  }
  if (count > 1) library_sort(words, count);
}

}  // namespace

void lend_sort(const LentSort* sort) { lent_sort.store(sort, std::memory_order_release); }

template <class Word>
void sort_words(const WordRoutines<Word>& routines, Word* words, std::int64_t count) {
  if (count <= kLongestLeaf) return library_sort(words, count);
  // Both checks end at once on other inputs.
  if (std::is_sorted(words, words + count)) return;
  if (std::is_sorted(words, words + count, std::greater()))
    return std::reverse(words, words + count);
  if (routines.partition == nullptr) return library_sort(words, count);
  quicksort(routines, words, count, 2 * std::bit_width(static_cast<std::uint64_t>(count)));
}

template void sort_words(const WordRoutines<std::uint32_t>&, std::uint32_t*, std::int64_t);
template void sort_words(const WordRoutines<std::uint64_t>&, std::uint64_t*, std::int64_t);

}  // namespace nk::cpu
