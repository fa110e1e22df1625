#pragma once

#include <optional>
#include <string_view>

#include "core/array.h"

// Memory that other libraries own, or use.

namespace nk {

// Where another library says its elements lie. Nothing here is trusted yet.
struct ForeignLayout {
  Device device;
  DType dtype;
  Dims shape;
  // In elements. Without them, row-major.
  std::optional<Dims> strides;
  void* first;
  bool writable;
};

// A checked view that owns nothing. It may be unaligned, and then serves only for `aligned_copy`.
// An empty one is a new array, since its address may be null.
Array view_of(std::string_view op, const ForeignLayout& layout);
bool is_aligned(const Array& x);
Array aligned_copy(const Array& x);

// Waits for the work that any library has queued on a CUDA device.
void wait_for_all_streams(Device device);
Device cuda_device_holding(const void* address);

}  // namespace nk
