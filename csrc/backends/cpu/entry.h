#pragma once

#include <memory>
#include <vector>

#include "core/device.h"
#include "core/runtime/backend.h"
#include "core/runtime/lent_sort.h"

namespace nk::cpu {

// The one device. Its details name the instruction set in use.
std::vector<DeviceInfo> enumerate();

std::unique_ptr<Backend> open(int index);

inline constexpr int kMostThreads = 1024;

// How many threads a kernel may use, the caller's included. `count` is at least 1.
void set_num_threads(int count);
int num_threads();

// Null goes back to the standard sort. What it points to must never be destroyed.
void lend_sort(const LentSort* sort);

}  // namespace nk::cpu
