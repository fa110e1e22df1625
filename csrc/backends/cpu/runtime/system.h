#pragma once

#include <cstddef>
#include <string>

namespace nk::cpu {

// NUMKERN_NUM_THREADS, else OMP_NUM_THREADS, else the cores that affinity and cgroups allow.
int default_thread_count();

// The bytes of physical memory, or the cgroup's limit if that is lower.
std::size_t memory_capacity();

std::string processor_name();

}  // namespace nk::cpu
