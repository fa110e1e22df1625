#pragma once

#include <array>
#include <cstdint>

namespace nk::cuda {

// How many groups of blocks may count their arrivals in one kernel.
inline constexpr std::int64_t kArrivalCounters = 1024;

// What the kernels of one device share. kernels_cuda/library/device_state.cuh mirrors and explains
// it.
struct DeviceState {
  std::uint64_t fault = 0;
  std::uint32_t fault_claimed = 0;
  std::array<std::uint32_t, kArrivalCounters> arrivals{};
};

}  // namespace nk::cuda
