#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "core/support/fork.h"

namespace nk {

// A few shared values, of which those unused for longest are forgotten. Its largest value does not
// count toward the bytes, so that one of any size can be kept. Thread-safe.
template <class Key, class Value>
class SizedCache {
 public:
  SizedCache(std::size_t most_values, std::size_t most_bytes)
      : most_values_(most_values), most_bytes_(most_bytes) {}

  // `make` gives a shared_ptr to a value of about `bytes`. Values are made and dropped unlocked.
  template <class Make>
  std::shared_ptr<Value> get(const Key& key, std::size_t bytes, const Make& make) {
    if (std::shared_ptr<Value> found = find(key)) return found;
    std::shared_ptr<Value> made = make();
    std::list<Entry> evicted;
    const std::scoped_lock lock(mutex_);
    entries_.push_front({key, bytes, made});
    while (is_overfull()) evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    return made;
  }

 private:
  struct Entry {
    Key key;
    std::size_t bytes;
    std::shared_ptr<Value> value;
  };

  std::shared_ptr<Value> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->value;
  }

  bool is_overfull() const {
    std::size_t total = 0;
    std::size_t largest = 0;
    for (const Entry& entry : entries_) {
      total += entry.bytes;
      largest = std::max(largest, entry.bytes);
    }
    return entries_.size() > most_values_ || total - largest > most_bytes_;
  }

  std::size_t most_values_;
  std::size_t most_bytes_;
  ForkSafeMutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace nk
