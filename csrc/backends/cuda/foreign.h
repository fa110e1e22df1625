#pragma once

// Other libraries' work and memory. They share each device's primary context with us.

namespace nk::cuda {

// Waits for every stream of an open device, whoever made it.
void wait_for_all_streams(int index);

// The index of the device that holds an address. Throws ValueError if none does.
int device_holding(const void* address);

}  // namespace nk::cuda
