#include "core/device.h"

#include <array>

#include "core/support/text.h"

namespace nk {

std::string_view to_text(DeviceKind kind) {
  constexpr std::array<std::string_view, 3> kNames{"cpu", "cuda", "wgpu"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string to_text(Device device) {
  return device.is_cpu() ? text(device.kind) : text(device.kind, ":", device.index);
}

}  // namespace nk
