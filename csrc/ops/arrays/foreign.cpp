#include "ops/arrays/foreign.h"

#include <cstdlib>

#include "backends/cuda/foreign.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/devices.h"
#include "ops/live/live.h"
#include "ops/lowering/context.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

// Past any address space, and far enough below 2^63 that no sum of offsets overflows.
constexpr double kLongestSpan = 0x1p58;

Array byte_of_each_element(const Array& x, std::int64_t byte) {
  Dims strides = x.strides();
  for (std::int64_t& stride : strides) stride *= itemsize(x.dtype());
  const Buffer start{x.buffer().handle, x.buffer().offset + byte};
  return {x.device(), DType::uint8, x.shape(), strides, start};
}

}  // namespace

Array view_of(std::string_view op, const ForeignLayout& layout) {
  const auto& [device, dtype, shape, given_strides, first, writable] = layout;
  check_shape(op, shape, dtype);
  device_info(device);
  if (element_count(shape) == 0) {
    const graph::Recorder::Pause pause;
    return empty(shape, dtype, device);
  }
  if (first == nullptr) fail<ValueError>(op, ": an array of shape ", shape, " has a null address");

  Dims strides = given_strides.value_or(contiguous_strides(shape));
  if (strides.size() != shape.size()) {
    fail<ValueError>(op, ": strides ", strides, " do not match shape ", shape);
  }
  double span = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // Such a stride means nothing, and may be anything.
    if (shape[axis] == 1) strides[axis] = 1;
    span += std::abs(static_cast<double>(strides[axis])) * static_cast<double>(shape[axis] - 1);
  }
  if (span * static_cast<double>(itemsize(dtype)) > kLongestSpan) {
    fail<ValueError>(op, ": shape ", shape, " with strides ", strides, " reaches past all memory");
  }
  return {device, dtype, shape, strides, {first}, nullptr, writable};
}

bool is_aligned(const Array& x) {
  return reinterpret_cast<std::uintptr_t>(x.buffer().address()) % itemsize(x.dtype()) == 0;
}

Array aligned_copy(const Array& x) {
  const graph::Recorder::Pause pause;
  const Live::Pause eagerly;
  Array copied = empty_like(x);
  for (std::int64_t byte = 0; byte < itemsize(x.dtype()); ++byte) {
    assign(byte_of_each_element(copied, byte), byte_of_each_element(x, byte));
  }
  return copied;
}

void wait_for_all_streams(Device device) {
  // Opens the device, or refuses a forked child.
  context(device);
  cuda::wait_for_all_streams(device.index);
}

Device cuda_device_holding(const void* address) {
  devices_of(DeviceKind::cuda);
  return {DeviceKind::cuda, cuda::device_holding(address)};
}

}  // namespace nk
