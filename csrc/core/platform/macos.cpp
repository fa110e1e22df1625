#ifdef __APPLE__

#include <sys/sysctl.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "core/platform/platform.h"

namespace nk::platform {
namespace {

// Zeros if the system has no value of that name.
template <class T>
T system_value(const char* name) {
  T value{};
  std::size_t bytes = sizeof value;
  sysctlbyname(name, &value, &bytes, nullptr, 0);
  return value;
}

}  // namespace

std::size_t memory_bytes() { return system_value<std::uint64_t>("hw.memsize"); }

int usable_cores() { return std::max(system_value<int>("hw.activecpu"), 1); }

std::int64_t level_2_cache_bytes() {
  // Apple's cores share it in clusters.
  const int sharers = std::max(system_value<int>("hw.perflevel0.cpusperl2"), 1);
  return system_value<std::int64_t>("hw.l2cachesize") / sharers;
}

std::string processor_name() {
  const auto name = system_value<std::array<char, 256>>("machdep.cpu.brand_string");
  return name[0] != '\0' ? name.data() : "CPU";
}

std::chrono::nanoseconds coarse_now() {
  return std::chrono::nanoseconds(clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW_APPROX));
}

std::filesystem::path cache_root() {
  const std::filesystem::path home = environment("HOME");
  return home.empty() ? home : home / "Library" / "Caches";
}

}  // namespace nk::platform

#endif
