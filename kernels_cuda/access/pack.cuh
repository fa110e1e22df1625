// Neighbouring elements that a thread loads or stores at once.
#include "library/prelude.cuh"

// How an operand's elements lie along the lanes of a pack.
enum class Access {
  packed,    // side by side, and aligned as a whole
  repeated,  // all one element
  strided,   // anyhow
  staged,    // as strided, but transposed through shared memory
};

// Narrow lanes stay inside their words until used, so that nothing waits for a load early.
template <class T, int kLanes>
struct alignas(sizeof(T) * kLanes < 16 ? sizeof(T) * kLanes : 16) Pack {
  static constexpr int kBytes = sizeof(T) * kLanes;
  using Word = Choose<sizeof(T) >= 4, Unsigned<T>, UnsignedOfSize<kBytes < 4 ? kBytes : 4>>;
  static constexpr int kLanesPerWord = sizeof(Word) / sizeof(T);

  Word words[kLanes / kLanesPerWord];

  __forceinline__ T get(int lane) const {
    if constexpr (kLanesPerWord == 1) {
      return from_bits<T>(words[lane]);
    } else {
      return from_bits<T>(words[lane / kLanesPerWord] >> shift(lane));
    }
  }
  // Lanes must be set in rising order.
  __forceinline__ void set(int lane, T value) {
    Word& word = words[lane / kLanesPerWord];
    if constexpr (kLanesPerWord == 1) {
      word = to_bits(value);
    } else {
      word = Word(Word(to_bits(value)) << shift(lane)) | (shift(lane) == 0 ? Word(0) : word);
    }
  }

  // `offset` and the lanes' `stride` count elements.
  template <Access kAccess, class Offset>
  __forceinline__ void load(const void* base, Offset offset, Offset stride) {
    const auto* first = static_cast<const Unsigned<T>*>(base) + offset;
    if constexpr (kAccess == Access::packed) {
      *this = *reinterpret_cast<const Pack*>(first);
    } else {
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        set(lane, from_bits<T>(first[kAccess == Access::repeated ? 0 : lane * stride]));
      }
    }
  }

  template <Access kAccess, class Offset>
  __forceinline__ void store(void* base, Offset offset, Offset stride) const {
    auto* first = static_cast<Unsigned<T>*>(base) + offset;
    if constexpr (kAccess == Access::packed) {
      *reinterpret_cast<Pack*>(first) = *this;
    } else {
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) first[lane * stride] = to_bits(get(lane));
    }
  }

 private:
  static __forceinline__ int shift(int lane) { return lane % kLanesPerWord * 8 * sizeof(T); }
};
