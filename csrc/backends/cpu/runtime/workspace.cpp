#include "backends/cpu/runtime/workspace.h"

#include <new>

#include "core/dims.h"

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

struct StackOwner {
  StackOwner() { stack = {memory, memory + kStackBytes}; }
  ~StackOwner() {
    stack = {};
    release(memory);
  }
  std::byte* memory = allocate(kStackBytes);
};

}  // namespace

Workspace::Workspace(std::size_t bytes) {
  Stack& own = stack;
  if (own.end == nullptr) [[unlikely]] {
    thread_local const StackOwner owner;
  }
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
