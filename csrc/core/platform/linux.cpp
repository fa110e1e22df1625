#ifdef __linux__

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <thread>
#include <vector>

#include "core/platform/platform.h"
#include "core/support/text.h"

namespace nk::platform {
namespace {

// The folders of this process's cgroups (version 1 or 2) and their ancestors, whose limits all
// bind.
std::vector<std::string> cgroup_folders(const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string id, names, path;
       std::getline(file, id, ':') && std::getline(file, names, ':') && std::getline(file, path);) {
    const bool is_named = text(",", names, ",").find(text(",", controller, ",")) != names.npos;
    if (!names.empty() && !is_named) continue;
    const std::string root = text("/sys/fs/cgroup/", is_named ? controller : "");
    for (path += '/'; path.starts_with('/');) {
      path.resize(path.rfind('/'));
      folders.push_back(text(root, path, "/"));
    }
  }
  return folders;
}

// A file's number at `position`, or infinity where it is missing, "max" or -1.
double read_limit(const std::string& path, int position = 0) {
  std::ifstream file(path);
  long long value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value > 0 ? static_cast<double>(value) : HUGE_VAL;
}

}  // namespace

int usable_cores() {
  double cores = std::max(std::thread::hardware_concurrency(), 1U);
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  const auto limit_to = [&](double quota, double period) {
    if (std::isfinite(period)) cores = std::min(cores, std::ceil(quota / period));
  };
  for (const std::string& folder : cgroup_folders("cpu")) {
    limit_to(read_limit(folder + "cpu.max"), read_limit(folder + "cpu.max", 1));
    limit_to(read_limit(folder + "cpu.cfs_quota_us"), read_limit(folder + "cpu.cfs_period_us"));
  }
  return static_cast<int>(cores);
}

std::size_t memory_bytes() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const std::string& folder : cgroup_folders("memory")) {
    bytes = std::min(
        {bytes, read_limit(folder + "memory.max"), read_limit(folder + "memory.limit_in_bytes")});
  }
  return static_cast<std::size_t>(bytes);
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != line.npos) return line.substr(colon + 2);
  }
  return "CPU";
}

std::int64_t level_2_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  return std::max<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0);
#else
  return 0;
#endif
}

std::chrono::nanoseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

std::filesystem::path cache_root() {
  if (std::filesystem::path caches = environment("XDG_CACHE_HOME"); caches.is_absolute())
    return caches;
  const std::filesystem::path home = environment("HOME");
  return home.empty() ? home : home / ".cache";
}

}  // namespace nk::platform

#endif
