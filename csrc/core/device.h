#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace nk {

enum class DeviceKind : std::uint8_t { cpu, cuda, wgpu };

struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  bool is_cpu() const { return kind == DeviceKind::cpu; }
  friend auto operator<=>(const Device&, const Device&) = default;
};

inline constexpr Device kCpu{};

// What a back end can say of a device without opening it.
struct DeviceInfo {
  std::string name;
  // Free text for `python -m numkern`: the instruction set, the driver, the libraries found.
  std::string details;
  // True for an adapter that the CPU emulates, which "gpu" never chooses.
  bool is_software = false;
};

std::string_view to_text(DeviceKind kind);
// "cpu", "cuda:0"
std::string to_text(Device device);

}  // namespace nk
