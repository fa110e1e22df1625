#include "backends/cpu/runtime/system.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <thread>
#include <vector>

#include "core/support/error.h"

namespace nk::cpu {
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

int usable_cores() {
  double cores = std::max(std::thread::hardware_concurrency(), 1U);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  const auto limit_to = [&](double quota, double period) {
    if (std::isfinite(period)) cores = std::min(cores, std::ceil(quota / period));
  };
  for (const std::string& folder : cgroup_folders("cpu")) {
    limit_to(read_limit(folder + "cpu.max"), read_limit(folder + "cpu.max", 1));
    limit_to(read_limit(folder + "cpu.cfs_quota_us"), read_limit(folder + "cpu.cfs_period_us"));
  }
  return static_cast<int>(cores);
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// 0 unless all of `digits` is a positive number.
int parse_count(std::string_view digits) {
  int count = 0;
  const char* begin = digits.data();
  const char* end = begin + digits.size();
  return std::from_chars(begin, end, count).ptr == end ? std::max(count, 0) : 0;
}

}  // namespace

int default_thread_count() {
  if (const std::string_view own = environment("NUMKERN_NUM_THREADS"); !own.empty()) {
    if (const int count = parse_count(own)) return count;
    fail<ValueError>("NUMKERN_NUM_THREADS is '", own, "', but must be a positive whole number");
  }
  // This one may list a count for each level of nesting, and is not ours to reject.
  const std::string_view openmp = environment("OMP_NUM_THREADS");
  const int count = parse_count(openmp.substr(0, openmp.find(',')));
  return count > 0 ? count : usable_cores();
}

std::size_t memory_capacity() {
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

}  // namespace nk::cpu
