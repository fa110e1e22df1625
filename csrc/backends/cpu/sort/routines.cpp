#include "backends/cpu/sort/routines.h"

#include <algorithm>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/sort/compress.h"
#include "backends/cpu/sort/keys.h"

namespace nk::cpu::NK_ISA {
namespace sorting {
namespace {

template <class Keys, class Word>
bool encode(Word* __restrict words, const std::byte* elements, std::int64_t count,
            std::uint64_t flip) {
  using Bits = typename Keys::Bits;
  const auto* bits = reinterpret_cast<const Bits*>(elements);
  Bits unusual = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    words[i] = static_cast<Bits>(Keys::encode(bits[i]) ^ flip);
    unusual |= Keys::is_unusual(bits[i]);
  }
  return unusual != 0;
}

template <class Keys, class Word>
void decode(std::byte* elements, const Word* words, std::int64_t count, std::uint64_t flip) {
  using Bits = typename Keys::Bits;
  auto* bits = reinterpret_cast<Bits*>(elements);
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i)
    bits[i] = Keys::decode(static_cast<Bits>(words[i] ^ flip));
}

template <class Keys, class Word>
void pack(Word* __restrict words, const std::byte* elements, std::int64_t count, WordLayout layout,
          std::int64_t first) {
  using Bits = typename Keys::Bits;
  const auto* bits = reinterpret_cast<const Bits*>(elements);
  const Word step = layout.index_bits > 0 ? 1 : 0;
  Word index = step * first;
  for (std::int64_t i = 0; i < count; ++i, index += step) {
    Word key = static_cast<Bits>(Keys::shared_key(bits[i]) ^ layout.flip);
    if constexpr (sizeof(Bits) == 8) key -= layout.least;
    if constexpr (sizeof(Word) == 8) key >>= layout.shift;
    words[i] = key << layout.index_bits | index;
  }
}

template <class Word>
void unpack(std::int64_t* indices, const Word* words, std::int64_t count, Word mask, int shift) {
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i) indices[i] = (words[i] & mask) >> shift;
}

template <class Word>
void widen(Spread<Word>& spread, const Word* words, std::int64_t count) {
  auto [least, most, in_any, in_all] = spread;
  for (std::int64_t i = 0; i < count; ++i) {
    least = words[i] < least ? words[i] : least;
    most = words[i] > most ? words[i] : most;
    in_any |= words[i];
    in_all &= words[i];
  }
  spread = {least, most, in_any, in_all};
}

template <class Word>
Outside count_outside(const Word* words, std::int64_t count, Bounds<Word> bounds) {
  Word below = 0;
  Word above = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    below += words[i] < bounds.low;
    above += words[i] > bounds.high;
  }
  return {static_cast<std::int64_t>(below), static_cast<std::int64_t>(above)};
}

template <class Word>
void run_network(std::span<const Comparator> network, Word* words, Word* places, std::int64_t count,
                 std::int64_t width) {
  // SSE2 cannot compare wide words, and single ones are faster than its imitation.
#if defined(__x86_64__) && !defined(__AVX2__)
  constexpr std::int64_t kWords = sizeof(Word) == 8 ? 1 : kNativeBytes / sizeof(Word);
#else
  constexpr std::int64_t kWords = kNativeBytes / sizeof(Word);
#endif
  using V = std::conditional_t<kWords == 1, Word, Native<Word>>;
  if (places != nullptr) {
    for (std::int64_t i = 0; i < count; ++i) places[i] = static_cast<Word>(i);
  }
  for (const Comparator comparator : network) {
    const std::int64_t end = (comparator.first + 1) * width;
    const std::int64_t gap = (comparator.second - comparator.first) * width;
    for (std::int64_t i = end - width; i < end; i += kWords) {
      const V a = load_as<V>(words + i);
      const V b = load_as<V>(words + i + gap);
      store_to(words + i, a < b ? a : b);
      store_to(words + i + gap, a < b ? b : a);
      if (places == nullptr) continue;
      const V p = load_as<V>(places + i);
      const V q = load_as<V>(places + i + gap);
      // Arithmetic, since a choice between single words would become a branch.
      V change = p ^ q;
      if constexpr (kWords == 1) {
        change &= -static_cast<Word>((b < a) | ((a == b) & (q < p)));
      } else {
        change = (a == b ? q : b) < (a == b ? p : a) ? change : 0;
      }
      store_to(places + i, p ^ change);
      store_to(places + i + gap, q ^ change);
    }
  }
}

template <class Keys, class Word>
constexpr WordRoutines<Word> word_routines() {
  constexpr std::size_t kSize = sizeof(typename Keys::Bits);
  WordRoutines<Word> routines{.unpack = unpack<Word>,
                              .widen = widen<Word>,
                              .count_outside = count_outside<Word>,
                              .keep = keep<Word>,
                              .run_network = run_network<Word>};
#ifdef __AVX512F__
  routines.partition = partition<Word>;
#endif
  if constexpr (kSize <= sizeof(Word)) routines.pack = pack<Keys, Word>;
  if constexpr (std::max<std::size_t>(kSize, 4) == sizeof(Word)) {
    routines.encode = encode<Keys, Word>;
    routines.decode = decode<Keys, Word>;
  }
  return routines;
}

template <class Keys>
constexpr SortRoutines kRoutines{word_routines<Keys, std::uint32_t>(),
                                 word_routines<Keys, std::uint64_t>()};

}  // namespace
}  // namespace sorting

const SortRoutines& find_sort(DType dtype) {
  using sorting::kRoutines;
  switch (dtype) {
    case DType::bool_: return kRoutines<BoolKeys>;
    case DType::uint8:
    case DType::int8: return kRoutines<IntegerKeys<std::uint8_t>>;
    case DType::uint16:
    case DType::int16: return kRoutines<IntegerKeys<std::uint16_t>>;
    case DType::uint32:
    case DType::int32: return kRoutines<IntegerKeys<std::uint32_t>>;
    case DType::uint64:
    case DType::int64: return kRoutines<IntegerKeys<std::uint64_t>>;
    case DType::bfloat16: return kRoutines<BFloat16Keys>;
    case DType::float16: return kRoutines<HalfKeys>;
    case DType::float32: return kRoutines<SingleKeys>;
    case DType::float64: return kRoutines<DoubleKeys>;
    default: unhandled_dtype("sort on the cpu", dtype);
  }
}

}  // namespace nk::cpu::NK_ISA
