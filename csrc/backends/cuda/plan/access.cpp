#include "backends/cuda/plan/access.h"

#include <algorithm>
#include <array>

namespace nk::cuda {
namespace {

// Each lane of each pack is another copy of the program to compile.
constexpr std::int64_t kMostUnrolledLanes = 16;
constexpr std::int64_t kMostPacks = 8;

// The elements of a broadcast operand come from the cache.
bool is_streamed(const Operand& operand) {
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    if (operand.shape[axis] > 1 && operand.strides[axis] == 0) return false;
  }
  return true;
}

}  // namespace

std::string_view to_text(Access access) {
  constexpr std::array kNames{"packed", "repeated", "strided", "staged"};
  return kNames[static_cast<std::size_t>(access)];
}

Access access_along(const Operand& operand, std::size_t axis, std::int64_t lanes) {
  // With one lane all are alike, and one spelling lets more layouts share a kernel.
  if (lanes == 1) return Access::strided;
  if (operand.strides[axis] == 0) return Access::repeated;
  if (operand.strides[axis] != 1 || !operand.aligned) return Access::strided;
  for (std::size_t other = 0; other < operand.strides.size(); ++other) {
    if (other != axis && operand.strides[other] % lanes != 0) return Access::strided;
  }
  return Access::packed;
}

std::int64_t widest_lanes(std::span<const View> operands, std::size_t axis) {
  std::int64_t widest = 0;
  for (const View& operand : operands) {
    if (operand.strides[axis] != 0) widest = std::max(widest, itemsize(operand.dtype));
  }
  return widest == 0 ? 1 : kVectorBytes / widest;
}

std::int64_t packs_in_flight(std::span<const View> inputs, std::int64_t lanes, std::int64_t bytes) {
  std::int64_t pack_bytes = 0;
  for (const View& input : inputs) {
    if (is_streamed(input)) pack_bytes += lanes * itemsize(input.dtype);
  }
  const std::int64_t wanted = ceil_div(bytes, pack_bytes == 0 ? kVectorBytes : pack_bytes);
  return std::min({power_of_two_above(wanted), kMostPacks, kMostUnrolledLanes / lanes});
}

}  // namespace nk::cuda
