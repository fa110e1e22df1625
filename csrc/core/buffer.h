#pragma once

#include <cstddef>
#include <cstdint>

namespace nk {

// A place in a device's memory.
struct Buffer {
  // What Allocator::allocate returned, or borrowed memory. An address on cpu and cuda.
  void* handle = nullptr;
  // In bytes, to the element whose indices are all 0. Negative strides reach below it.
  std::int64_t offset = 0;

  // Not for wgpu, whose handles are opaque.
  std::byte* address() const { return static_cast<std::byte*>(handle) + offset; }
};

}  // namespace nk
