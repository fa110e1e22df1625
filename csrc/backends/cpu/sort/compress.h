#pragma once

#include <array>
#include <bit>
#include <cstdint>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "backends/cpu/simd/native.h"
#include "backends/cpu/sort/routines.h"

// The routines that move words by how they compare.
namespace nk::cpu::NK_ISA::sorting {

// at_most gives a bit for each lane, and compress moves the lanes whose bits are set to the front.
#if defined(__AVX512F__)
template <class Word>
unsigned at_most(Native<Word> x, Word limit) {
  if constexpr (sizeof(Word) == 4) {
    return _mm512_cmple_epu32_mask(__m512i(x), _mm512_set1_epi32(limit));
  } else {
    return _mm512_cmple_epu64_mask(__m512i(x), _mm512_set1_epi64(limit));
  }
}

template <class Word>
__m512i compress(Native<Word> x, unsigned lanes) {
  // The form that zeroes the other lanes waits on its target register, on Zen 4 and 5.
  if constexpr (sizeof(Word) == 4) {
    return _mm512_mask_compress_epi32(__m512i(x), lanes, __m512i(x));
  } else {
    return _mm512_mask_compress_epi64(__m512i(x), lanes, __m512i(x));
  }
}
#elif defined(__AVX2__)
// The bits are for lanes of 32 bits, so a wide word has two.
template <class Word>
unsigned at_most(Native<Word> x, Word limit) {
  return _mm256_movemask_ps(__m256(x <= limit));
}

template <class Word>
__m256i compress(Native<Word> x, unsigned lanes) {
  static constexpr auto kSources = [] {
    std::array<std::array<std::uint8_t, 8>, 256> sources{};
    for (unsigned set = 0; set < sources.size(); ++set) {
      for (unsigned rest = set, i = 0; rest != 0; rest &= rest - 1)
        sources[set][i++] = std::countr_zero(rest);
    }
    return sources;
  }();
  const __m256i sources = _mm256_cvtepu8_epi32(_mm_loadu_si64(kSources[lanes].data()));
  return _mm256_permutevar8x32_epi32(__m256i(x), sources);
}
#endif

template <class Word>
std::int64_t keep(Word* to, std::int64_t room, const Word* words, std::int64_t count,
                  Bounds<Word> bounds) {
  const Word span = bounds.high - bounds.low;
  std::int64_t kept = 0;
  std::int64_t i = 0;
#ifdef __AVX2__
  constexpr std::int64_t kWords = kNativeBytes / sizeof(Word);
  constexpr unsigned kBitsPerWord = kNativeBytes == 64 ? 1 : sizeof(Word) / 4;
  for (; i + kWords <= count; i += kWords) {
    const auto x = load_as<Native<Word>>(words + i);
    const unsigned lanes = at_most<Word>(x - bounds.low, span);
    if (kept + kWords <= room) [[likely]] {
      store_to(to + kept, compress<Word>(x, lanes));
      kept += static_cast<unsigned>(std::popcount(lanes)) / kBitsPerWord;
      continue;
    }
    for (unsigned rest = kBitsPerWord == 1 ? lanes : lanes & 0x55U; rest != 0 && kept < room;
         rest &= rest - 1) {
      to[kept++] = words[i + std::countr_zero(rest) / kBitsPerWord];
    }
  }
#endif
  for (; i < count && kept < room; ++i) {
    const Word word = words[i];
    to[kept] = word;
    kept += word - bounds.low <= span;
  }
  return kept;
}

#ifdef __AVX512F__
// The blocks at both ends are lifted out, which leaves room to write there. Reading on at the end
// with less room keeps a block's worth at each.
template <class Word>
std::int64_t partition(Word* words, std::int64_t count, Word limit) {
  using V = Native<Word>;
  constexpr std::int64_t kWords = kNativeBytes / sizeof(Word);
  constexpr std::int64_t kVectors = 4;
  constexpr std::int64_t kBlock = kVectors * kWords;
  static_assert(2 * kBlock <= kShortestPartition);
  const auto first_lanes = [](std::int64_t lanes) { return (1U << lanes) - 1; };

  Word* left = words;
  Word* right = words + count;
  // Compressing straight to memory would be many times slower on Zen 4.
  const auto put = [&](V x, std::int64_t lanes) {
    const unsigned low = at_most<Word>(x, limit) & first_lanes(lanes);
    const int lows = std::popcount(low);
    store_to(left, compress<Word>(x, low));
    left += lows;
    right -= lanes - lows;
    if constexpr (sizeof(Word) == 4) {
      _mm512_mask_storeu_epi32(right, first_lanes(lanes - lows), compress<Word>(x, ~low));
    } else {
      _mm512_mask_storeu_epi64(right, first_lanes(lanes - lows), compress<Word>(x, ~low));
    }
  };

  Word* unread = words + kBlock;
  Word* unread_end = right - kBlock;
  V lifted[2 * kVectors];
  for (std::int64_t i = 0; i < kVectors; ++i) {
    lifted[i] = load_as<V>(words + i * kWords);
    lifted[kVectors + i] = load_as<V>(unread_end + i * kWords);
  }
  for (std::int64_t odd = count % kBlock; odd > 0; odd -= kWords) {
    const std::int64_t lanes = odd < kWords ? odd : kWords;
    put(load_as<V>(unread), lanes);
    unread += lanes;
  }
  while (unread < unread_end) {
    const Word* from = unread;
    if (unread - left <= right - unread_end) {
      unread += kBlock;
    } else {
      unread_end -= kBlock;
      from = unread_end;
    }
    V block[kVectors];
    for (std::int64_t i = 0; i < kVectors; ++i) block[i] = load_as<V>(from + i * kWords);
    for (const V x : block) put(x, kWords);
  }
  for (const V x : lifted) put(x, kWords);
  return left - words;
}
#endif

}  // namespace nk::cpu::NK_ISA::sorting
