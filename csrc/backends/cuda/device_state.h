#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace nk::cuda {

// How many groups of blocks may count their arrivals in one kernel.
inline constexpr std::int64_t kArrivalCounters = 1024;

// Kernels that count their arrivals can run side by side only with states of their own.
inline constexpr std::size_t kDeviceStates = 8;

// What the kernels of one device share. kernels_cuda/library/device_state.cuh mirrors and explains
// it.
struct DeviceState {
  std::uint64_t fault = 0;
  std::uint64_t fault_claimed = 0;
  std::array<std::uint32_t, kArrivalCounters> arrivals{};
};

}  // namespace nk::cuda
