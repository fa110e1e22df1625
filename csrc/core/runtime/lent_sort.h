#pragma once

#include <cstdint>

namespace nk {

// Another library's ascending sorts of unsigned integers, which the CPU's kernel prefers to the
// standard one. They are called on any thread, with their own `context`, and return 0 on success.
struct LentSort {
  struct Function {
    int (*sort)(void* integers, std::intptr_t count, void* context);
    void* context;
  };

  Function uint32;
  Function uint64;
};

}  // namespace nk
