#pragma once

#include <mutex>

namespace nk {

// A mutex that `fork` waits for, so that a child never inherits it locked. It is a leaf: take no
// other ForkSafeMutex, and construct none, while holding one.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

// How many forks lie between this process and the one that loaded the library. Threads and GPU
// contexts made at another depth do not exist here.
int fork_depth();

}  // namespace nk
