#pragma once

#include <cstddef>

namespace nk::cpu {

// Uninitialised memory for one scope, on a cache line. It comes from a stack that each thread
// keeps, since the call stack of a user's thread may be small, and from the heap only if that is
// full.
class Workspace {
 public:
  explicit Workspace(std::size_t bytes);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  // The top of the thread's stack; null for memory from the heap.
  std::byte** top_ = nullptr;
};

}  // namespace nk::cpu
