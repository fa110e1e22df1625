#include "backends/cpu/runtime/workspace.h"

#include <new>

#include "core/dims.h"
#include "core/platform/platform.h"

namespace nk::cpu {
namespace {

constexpr std::size_t kStackBytes = 256 << 10;
constexpr std::size_t kAlignment = 64;

std::byte* allocate(std::size_t bytes) {
  return static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}));
}

void release(std::byte* data) { ::operator delete(data, std::align_val_t{kAlignment}); }

// Trivial, so that reaching it needs no guard, and a kernel may run while its thread exits.
struct Stack {
  std::byte* top;
  std::byte* end;
};
thread_local Stack stack{};

void open_stack() {
  std::byte* memory = allocate(kStackBytes);
  stack = {memory, memory + kStackBytes};
  const auto close = [](void* block) {
    // An end with no room before it, so that a later kernel uses the heap and opens no stack.
    stack.top = stack.end = static_cast<std::byte*>(block);
    release(static_cast<std::byte*>(block));
  };
  platform::at_thread_exit(close, memory);
}

}  // namespace

Workspace::Workspace(std::size_t bytes) {
  Stack& own = stack;
  if (own.end == nullptr) [[unlikely]]
    open_stack();
  bytes = round_up(bytes, kAlignment);
  if (bytes >= static_cast<std::size_t>(own.end - own.top)) [[unlikely]] {
    data_ = allocate(bytes);
    return;
  }
  top_ = &own.top;
  data_ = std::exchange(own.top, own.top + bytes);
}

Workspace::~Workspace() {
  if (top_ == nullptr) [[unlikely]] {
    release(data_);
  } else {
    *top_ = data_;
  }
}

}  // namespace nk::cpu
