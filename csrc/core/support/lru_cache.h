#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/support/hash.h"

namespace nk {

// A bounded map that forgets the entry unused for longest. The owner does the locking.
template <class Key, class Value, class KeyHash = Hash>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  // Null if absent. The pointer holds until the entry is evicted.
  Value* find(const Key& key) {
    const auto found = index_.find(std::cref(key));
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  // Returns the value that this replaces or evicts, so that the owner can drop it after unlocking.
  std::optional<Value> insert(Key key, Value value) {
    if (Value* present = find(key)) return std::exchange(*present, std::move(value));
    entries_.emplace_front(std::move(key), std::move(value));
    index_.emplace(std::cref(entries_.front().first), entries_.begin());
    if (entries_.size() <= capacity_) return std::nullopt;
    index_.erase(std::cref(entries_.back().first));
    std::optional<Value> evicted = std::move(entries_.back().second);
    entries_.pop_back();
    return evicted;
  }

  void clear() {
    index_.clear();
    entries_.clear();
  }

 private:
  using Entries = std::list<std::pair<const Key, Value>>;
  using KeyReference = std::reference_wrapper<const Key>;
  struct ReferenceHash {
    std::size_t operator()(KeyReference key) const { return KeyHash()(key.get()); }
  };

  std::size_t capacity_;
  Entries entries_;
  std::unordered_map<KeyReference, typename Entries::iterator, ReferenceHash, std::equal_to<Key>>
      index_;
};

}  // namespace nk
