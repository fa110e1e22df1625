// A key and a position as one number, so that no two elements of a row tie.
#include "sorting/order.cuh"

constexpr int kEntryWords = ${entry_words};

// The lowest word comes first. In a single word, the key and the position have half each.
template <int kWords>
struct alignas(kWords == 2 ? 8 : 4) EntryOf {
  uint32 words[kWords];

  static __forceinline__ EntryOf of(Key key, uint32 position) {
    if constexpr (kWords == 1) {
      return {{uint32(key) << 16 | position}};
    } else if constexpr (kWords == 2) {
      return {{position, uint32(key)}};
    } else {
      return {{position, uint32(key), uint32(uint64(key) >> 32)}};
    }
  }

  __forceinline__ uint32 position() const { return kWords == 1 ? words[0] & 0xffff : words[0]; }
  __forceinline__ Key key() const {
    return Key(kWords == 1 ? words[0] >> 16 : kWords == 2 ? words[kWords - 1] : top());
  }

  __forceinline__ bool operator<(const EntryOf& other) const {
    if constexpr (kWords == 3) {
      return (top() < other.top()) | ((top() == other.top()) & (words[0] < other.words[0]));
    } else {
      return top() < other.top();
    }
  }
  __forceinline__ bool operator==(const EntryOf& other) const {
    return (top() == other.top()) & (words[0] == other.words[0]);
  }

 private:
  // Up to two words.
  __forceinline__ auto top() const {
    if constexpr (kWords == 1) {
      return words[0];
    } else {
      return uint64(words[kWords - 1]) << 32 | words[kWords - 2];
    }
  }
};
using Entry = EntryOf<kEntryWords>;
