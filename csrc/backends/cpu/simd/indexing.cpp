#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include <algorithm>
#include <bit>

#include "backends/cpu/indexing/routines.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"

namespace nk::cpu::NK_ISA {
namespace {

// X is uint64 or a vector of them. Only the top bit of `faults` counts: sets before AVX2 cannot
// compare 64-bit integers.
template <class X>
X checked_place(X position, const Addressing& addressing, X& faults) {
  const X place = position + (-(position >> 63) & static_cast<std::uint64_t>(addressing.wrap));
  faults |= place | (static_cast<std::uint64_t>(addressing.extent - 1) - place);
  return place;
}

template <class Index>
bool resolve_positions(std::int64_t* offsets, const std::byte* data, std::int64_t step,
                       std::int64_t count, const Addressing& given) {
  using Word = std::uint64_t;
  using Words = Native<Word>;
  constexpr int kWords = kNativeBytes / sizeof(Word);
  const Addressing addressing = given;
  const auto* positions = reinterpret_cast<const Index*>(data);
  const auto stride = static_cast<Word>(addressing.stride);
  const auto ramp = static_cast<Word>(addressing.ramp);
  Word faults = 0;
  std::int64_t i = 0;
  if (step == 1 && count >= kWords) {
    Words lane_faults{};
    Words ramps{};
    for (int lane = 0; lane < kWords; ++lane) ramps[lane] = (lane & addressing.ramp_mask) * ramp;
    const auto resolve_vectors = [&](auto scale) {
      for (; i + kWords <= count; i += kWords) {
        const auto narrow = load_as<Native<Index, kWords * sizeof(Index)>>(positions + i);
        Words wide = __builtin_convertvector(narrow, Words);
#ifdef __x86_64__
        // Keeps the compiler from reading the positions a second time.
        asm("" : "+v"(wide));
#endif
        const Words places = checked_place(wide, addressing, lane_faults);
        store_to(offsets + i, scale(places) + ramps + (i & addressing.ramp_mask) * ramp);
      }
    };
    if (stride == 1) {
      resolve_vectors([](Words places) { return places; });
    } else {
      resolve_vectors([&](Words places) { return places * stride; });
    }
    for (int lane = 0; lane < kWords; ++lane) faults |= lane_faults[lane];
  }
  for (; i < count; ++i) {
    const auto position =
        static_cast<Word>(__atomic_load_n(positions + i * step, __ATOMIC_RELAXED));
    offsets[i] = static_cast<std::int64_t>(checked_place(position, addressing, faults) * stride +
                                           (i & addressing.ramp_mask) * ramp);
  }
  return faults >> 63 == 0;
}

ResolveFunction find_resolve(DType dtype) {
  if (dtype == DType::int32) return resolve_positions<std::int32_t>;
  if (dtype == DType::int64) return resolve_positions<std::int64_t>;
  unhandled_dtype("positions on the cpu", dtype);
}

// A mask is taken a word of bits at a time.
constexpr std::int64_t kMaskBits = 64;

std::uint64_t bits_of_mask(const std::uint8_t* mask) {
#if defined(__AVX512BW__)
  const auto bytes = load_as<__m512i>(mask);
  return _mm512_test_epi8_mask(bytes, bytes);
#elif defined(__x86_64__)
  std::uint64_t zeros = 0;
  for (int i = 0; i < kMaskBits; i += 16) {
    const __m128i is_zero = _mm_cmpeq_epi8(load_as<__m128i>(mask + i), _mm_setzero_si128());
    zeros |= static_cast<std::uint64_t>(_mm_movemask_epi8(is_zero)) << i;
  }
  return ~zeros;
#else
  // The product gathers the top bit of each byte into the highest byte.
  constexpr std::uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
  std::uint64_t bits = 0;
  for (int i = 0; i < kMaskBits; i += 8) {
    const auto bytes = load_as<std::uint64_t>(mask + i);
    const std::uint64_t tops = (((bytes & kLow) + kLow) | bytes) & ~kLow;
    bits |= (tops * 0x0002040810204081 >> 56) << i;
  }
  return bits;
#endif
}

#ifdef __AVX512F__
// Writes up to kMaskBits elements. Compressing straight to memory is very slow on some processors.
template <class T, bool kPositions>
T* compress_by_vectors(T* output, std::uint64_t bits, const MaskedRun& run, std::int64_t start) {
  constexpr int kStep = sizeof(T) == 8 ? 8 : 16;
  for (int i = 0; i < kMaskBits; i += kStep) {
    const auto chosen = static_cast<unsigned>(bits >> i) & ((1U << kStep) - 1);
    if constexpr (kPositions) {
      const __m512i positions = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7) + (run.first + start + i);
      store_to(output, _mm512_maskz_compress_epi64(chosen, positions));
    } else {
      const T* values = reinterpret_cast<const T*>(run.values) + start + i;
      if constexpr (sizeof(T) == 8) {
        store_to(output, _mm512_maskz_compress_epi64(chosen, load_as<__m512i>(values)));
      } else if constexpr (sizeof(T) == 4) {
        store_to(output, _mm512_maskz_compress_epi32(chosen, load_as<__m512i>(values)));
      } else if constexpr (sizeof(T) == 2) {
        const __m512i wide = _mm512_cvtepu16_epi32(load_as<__m256i>(values));
        store_to(output, _mm512_cvtepi32_epi16(_mm512_maskz_compress_epi32(chosen, wide)));
      } else {
        const __m512i wide = _mm512_cvtepu8_epi32(load_as<__m128i>(values));
        store_to(output, _mm512_cvtepi32_epi8(_mm512_maskz_compress_epi32(chosen, wide)));
      }
    }
    output += std::popcount(chosen);
  }
  return output;
}
#endif

// T is an unsigned integer of the element's size.
template <class T, bool kPositions = false>
std::int64_t compress_run(std::byte* data, std::int64_t room, const MaskedRun& given) {
  const MaskedRun run = given;
  T* output = reinterpret_cast<T*>(data);
  T* const end = output + room;
  const auto element = [&](std::int64_t i) {
    return kPositions ? static_cast<T>(run.first + i) : reinterpret_cast<const T*>(run.values)[i];
  };
  std::int64_t start = 0;
  for (; start + kMaskBits <= run.count; start += kMaskBits) {
    std::uint64_t bits = bits_of_mask(run.mask + start);
    if (bits == 0) continue;
    if (end - output >= kMaskBits) {
#ifdef __AVX512F__
      // With so few, most of the values need not be fetched.
      constexpr int kFew = 2;
      if constexpr (sizeof(T) <= 8) {
        if (std::popcount(bits) > kFew) {
          output = compress_by_vectors<T, kPositions>(output, bits, run, start);
          continue;
        }
      }
#else
      if (~bits == 0) {
#pragma GCC ivdep
        for (std::int64_t i = 0; i < kMaskBits; ++i) output[i] = element(start + i);
        output += kMaskBits;
        continue;
      }
#endif
    }
    for (; bits != 0 && output != end; bits &= bits - 1)
      *output++ = element(start + std::countr_zero(bits));
  }
  for (; start < run.count && output != end; ++start) {
    *output = element(start);
    output += run.mask[start] != 0;
  }
  return room - (end - output);
}

CompressFunction find_compress(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return compress_run<std::uint8_t>;
    case 2: return compress_run<std::uint16_t>;
    case 4: return compress_run<std::uint32_t>;
    case 8: return compress_run<std::uint64_t>;
    case 16: return compress_run<__uint128_t>;
    default: unhandled_dtype("a mask on the cpu", dtype);
  }
}

std::int64_t count_true_bytes(const std::uint8_t* mask, std::int64_t count) {
  std::int64_t total = 0;
  std::int64_t i = 0;
#ifdef __AVX512BW__
  for (; i + kMaskBits <= count; i += kMaskBits) total += std::popcount(bits_of_mask(mask + i));
#else
  using Bytes = Native<std::uint8_t>;
  while (i + kNativeBytes <= count) {
    // Each lane counts as far as a byte can.
    const std::int64_t end = std::min(count, i + 255 * std::int64_t{kNativeBytes});
    Bytes counts{};
    for (; i + kNativeBytes <= end; i += kNativeBytes)
      counts -= std::bit_cast<Bytes>(load_as<Bytes>(mask + i) != 0);
    for (int lane = 0; lane < kNativeBytes; ++lane) total += counts[lane];
  }
#endif
  for (; i < count; ++i) total += mask[i] != 0;
  return total;
}

std::int64_t find_first_byte(const std::uint8_t* mask, std::int64_t count, bool wanted) {
  using Bytes = Native<std::uint8_t>;
  constexpr std::int64_t kStride = 4 * kMaskBits;
  const std::uint64_t flips = wanted ? 0 : ~std::uint64_t{0};
  // Far from any hit, the largest or the smallest of several bytes speaks for them all.
  const auto has_hit = [&](std::int64_t start) {
    std::array<std::uint8_t, kMaskBits> extremes;
    for (std::int64_t lane = 0; lane < kMaskBits; lane += kNativeBytes) {
      auto extreme = load_as<Bytes>(mask + start + lane);
      for (std::int64_t at = kMaskBits; at < kStride; at += kMaskBits) {
        const auto bytes = load_as<Bytes>(mask + start + lane + at);
        extreme = wanted ? extreme | bytes : (extreme < bytes ? extreme : bytes);
      }
      store_to(extremes.data() + lane, extreme);
    }
    return bits_of_mask(extremes.data()) != flips;
  };
  // Most searches end at once.
  if (count >= kMaskBits) {
    const std::uint64_t hits = bits_of_mask(mask) ^ flips;
    if (hits != 0) return std::countr_zero(hits);
  }
  std::int64_t i = 0;
  while (i + kStride <= count && !has_hit(i)) i += kStride;
  for (; count >= kMaskBits && i < count; i += kMaskBits) {
    // The last word overlaps the one before.
    i = std::min(i, count - kMaskBits);
    const std::uint64_t hits = bits_of_mask(mask + i) ^ flips;
    if (hits != 0) return i + std::countr_zero(hits);
  }
  while (i < count && (mask[i] != 0) != wanted) ++i;
  return i;
}

#if defined(__SSSE3__) || defined(__aarch64__)
void shuffle_bytes(std::byte* to, const std::byte* from, std::int64_t steps,
                   const ByteShuffle& given) {
  const ByteShuffle shuffle = given;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < steps; ++i) {
    const std::byte* bytes = from + i * shuffle.from_step;
#ifdef __aarch64__
    const auto shuffled =
        vqtbl1q_u8(load_as<uint8x16_t>(bytes), load_as<uint8x16_t>(&shuffle.pattern));
#else
    const auto shuffled =
        _mm_shuffle_epi8(load_as<__m128i>(bytes), load_as<__m128i>(&shuffle.pattern));
#endif
    store_to(to + i * shuffle.to_step, shuffled);
  }
}
#else
constexpr std::nullptr_t shuffle_bytes = nullptr;
#endif

}  // namespace

constinit const IndexingRoutines kIndexingRoutines{
    .find_resolve = find_resolve,
    .find_compress = find_compress,
    .compress_positions = compress_run<std::uint64_t, true>,
    .count_true = count_true_bytes,
    .find_first = find_first_byte,
    .shuffle_bytes = shuffle_bytes,
};

}  // namespace nk::cpu::NK_ISA
