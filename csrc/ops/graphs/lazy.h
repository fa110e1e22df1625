#pragma once

#include <atomic>
#include <memory>

namespace nk {

// A value that is made at its first use, or at the next if that throws. It takes no lock, so that
// neither a fork nor a signal handler can hang on it: threads that race each make a value, and all
// use the first.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  ~Lazy() { delete value_.load(); }
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;

  // Null until it is made.
  const T* find() const { return value_.load(std::memory_order_acquire); }

  template <class Make>
  const T& get(const Make& make) const {
    const T* known = find();
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace nk
