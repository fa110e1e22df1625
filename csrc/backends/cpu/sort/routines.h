#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Elements are never compared as they are. Each becomes a *key*, an unsigned integer that orders as
// it does, and what is sorted is *words* of 32 or 64 bits:
//  - For values alone, a word is a key from which the element's bits can be had again. Such keys
//    tell apart the *twins*, which tie though their bits differ: the two zeros, the NaNs, and a
//    bool's non-zero bytes. Those are put back in their order afterwards.
//  - For indices, a word holds a key that twins share, and below it the index. No two words are
//    equal then, so any sort of them is stable.
namespace nk::cpu {

// A word is ((key ^ flip) - least) >> shift << index_bits | index.
struct WordLayout {
  // The sign bit for a signed integer, and the complement of that for a descending sort.
  std::uint64_t flip = 0;
  std::uint64_t least = 0;
  int shift = 0;
  // With none, the index is left out.
  int index_bits = 0;
};

// Both ends are included.
template <class Word>
struct Bounds {
  Word low;
  Word high;
};

struct Outside {
  std::int64_t below = 0;
  std::int64_t above = 0;
};

template <class Word>
struct Spread {
  Word least;
  Word most;
  // The bits that are set in some word, and those that are set in all.
  Word in_any;
  Word in_all;
};

// Two places of a sorting network. The smaller word goes to the first.
struct Comparator {
  std::uint8_t first;
  std::uint8_t second;
};

// How many rows a network sorts at once is a multiple of this.
inline constexpr std::int64_t kNetworkLanes = 16;
inline constexpr std::int64_t kShortestPartition = 128;

template <class Word>
struct WordRoutines {
  // Words for values. Returns whether there is a -0.0, a NaN, or a bool above 1.
  bool (*encode)(Word* words, const std::byte* elements, std::int64_t count, std::uint64_t flip);
  // The elements may replace the words, if they are of one size.
  void (*decode)(std::byte* elements, const Word* words, std::int64_t count, std::uint64_t flip);
  // Words for indices, which count from `first`.
  void (*pack)(Word* words, const std::byte* elements, std::int64_t count, WordLayout layout,
               std::int64_t first);
  // Writes (word & mask) >> shift, which may replace a word of its own size.
  void (*unpack)(std::int64_t* indices, const Word* words, std::int64_t count, Word mask,
                 int shift);

  void (*widen)(Spread<Word>& spread, const Word* words, std::int64_t count);
  // `count` is below 2^32.
  Outside (*count_outside)(const Word* words, std::int64_t count, Bounds<Word> bounds);
  // Copies the words within the bounds, in order, and returns how many. It takes no more than
  // `room`, and may spoil all of that.
  std::int64_t (*keep)(Word* to, std::int64_t room, const Word* words, std::int64_t count,
                       Bounds<Word> bounds);
  // Moves the words up to `limit` to the front, in any order, and returns how many there are. Null
  // but for AVX-512.
  std::int64_t (*partition)(Word* words, std::int64_t count, Word limit);
  // Sorts each column of a matrix that is `width` wide. If there are `places`, they are numbered in
  // row-major order, break ties, and move with the words.
  void (*run_network)(std::span<const Comparator> network, Word* words, Word* places,
                      std::int64_t count, std::int64_t width);
};

// For one dtype. `encode` and `decode` are only for the narrowest word that holds it.
struct SortRoutines {
  WordRoutines<std::uint32_t> narrow;
  WordRoutines<std::uint64_t> wide;

  template <class Word>
  const WordRoutines<Word>& of() const {
    if constexpr (sizeof(Word) == 4) {
      return narrow;
    } else {
      return wide;
    }
  }
};

}  // namespace nk::cpu
