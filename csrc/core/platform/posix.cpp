#ifndef _WIN32

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>
#include <vector>

#include "core/dims.h"
#include "core/platform/platform.h"

namespace nk::platform {

void* open_library(const std::filesystem::path& path, std::string& error) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) error = dlerror();
  return library;
}

void* find_loaded_library(const std::filesystem::path& name) {
  return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::filesystem::path file_holding(const void* function) {
  Dl_info file{};
  return dladdr(function, &file) == 0 ? "" : file.dli_fname;
}

void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  return posix_memalign(&block, alignment, bytes) == 0 ? block : nullptr;
}

void* map_pages(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

// Maps more than is asked for, and trims it so that the block starts on a huge page.
void* map_huge_pages(std::size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  bytes = round_up<std::size_t>(bytes, sysconf(_SC_PAGESIZE));
  void* region = map_pages(bytes + kHugePageBytes);
  if (region == nullptr) return nullptr;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(region) % kHugePageBytes;
  std::byte* block = static_cast<std::byte*>(region) + lead;
  if (lead > 0) munmap(region, lead);
  munmap(block + bytes, kHugePageBytes - lead);
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void release_aligned(void* block) { std::free(block); }

void unmap_pages(void* start, std::size_t bytes) { munmap(start, bytes); }

bool make_executable(void* start, std::size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_EXEC) == 0;
}

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

void at_thread_exit(void (*function)(void*), void* argument) {
  struct Calls {
    ~Calls() {
      for (const auto& [call, with] : waiting) call(with);
    }
    std::vector<std::pair<void (*)(void*), void*>> waiting;
  };
  thread_local Calls calls;
  calls.waiting.emplace_back(function, argument);
}

// It is an integer or a pointer, by system.
std::uint64_t thread_id() { return (std::uint64_t)pthread_self(); }

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_environment(const char* name, const char* value) {
  if (*value == '\0') {
    unsetenv(name);
  } else {
    setenv(name, value, 1);
  }
}

std::filesystem::path path_from(const std::string& bytes) { return bytes; }

std::string path_text(const std::filesystem::path& path) { return path; }

}  // namespace nk::platform

#endif
