// Keys: unsigned numbers in the order of the sort, made from the elements' bits.
#include "access/parameters.cuh"
#include "library/early_start.cuh"

using Bits = ${bits};
using Key = Choose<sizeof(Bits) == 8, uint64, uint32>;
constexpr bool kSortsFloats = ${is_float};
constexpr bool kSortsBools = ${is_bool};
constexpr int kThreads = ${threads};

constexpr Key kSign = Key(1) << (8 * sizeof(Bits) - 1);
constexpr Key kLargestKey = kSign | (kSign - 1);
constexpr Key kInfinity = ${infinity};
constexpr Key kTies = Key(1) << (4 * sizeof(Key));

struct Order {
  Index is_signed;
  Index descending;

  __forceinline__ Key flip() const {
    return (is_signed ? kSign : 0) ^ (descending ? kLargestKey : 0);
  }

  // Both zeros have one key, and so has every NaN.
  __forceinline__ Key key_of(Key bits) const {
    if constexpr (kSortsFloats) {
      const Key size = bits & (kSign - 1);
      bits = size > kInfinity ? kLargestKey : bits >= kSign ? kSign - size : kSign + size;
    }
    return (kSortsBools ? Key(bits != 0) : bits) ^ flip();
  }

  // Whether elements with different bits can have this key.
  __forceinline__ bool is_shared(Key key) const {
    key ^= flip();
    return kSortsFloats ? key == kSign || key == kLargestKey : kSortsBools && key != 0;
  }

  // For a key that is not shared.
  __forceinline__ Bits bits_of(Key key) const {
    key ^= flip();
    if constexpr (kSortsFloats) key = key >= kSign ? key - kSign : (kSign - key) | kSign;
    return Bits(key);
  }

  // For keys of 4 or 8 bytes. A shared key takes a position in its low half. Positive numbers make
  // room by moving up, to where no NaN has a key.
  __forceinline__ Key untied(Key key, uint32 position) const {
    if constexpr (!kSortsFloats) return key;
    const Key plain = key ^ flip();
    const Key moved = (plain > kSign ? plain + kTies : plain) ^ flip();
    return is_shared(key) ? (key & ~(kTies - 1)) | position : moved;
  }
  __forceinline__ Key tied(Key untied_key) const {
    if constexpr (!kSortsFloats) return untied_key;
    const Key plain = untied_key ^ flip();
    const Key moved = plain >= kSign + kTies ? plain - kTies : plain >= kSign ? kSign : plain;
    return (plain > kLargestKey - kTies ? kLargestKey : moved) ^ flip();
  }
};
