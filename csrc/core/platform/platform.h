#pragma once

// What differs between operating systems. windows.cpp has one answer to each, and posix.cpp the
// other, with linux.cpp and macos.cpp for what POSIX leaves open.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace nk::platform {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

// A bare name is searched for where the system keeps libraries. Null on failure, with the loader's
// reason in `error`.
void* open_library(const std::filesystem::path& path, std::string& error);
// Null unless the process has loaded it already.
void* find_loaded_library(const std::filesystem::path& name);
void* find_symbol(void* library, const char* name);
// The file of the loaded library that holds this function.
std::filesystem::path file_holding(const void* function);

// These three allocate, and give null on failure. Pages are zeroed.
void* allocate_aligned(std::size_t bytes, std::size_t alignment);
void* map_pages(std::size_t bytes);
// The same on huge pages, where the system gives those without a privilege.
void* map_huge_pages(std::size_t bytes);
inline constexpr std::size_t kHugePageBytes = 2 << 20;
void release_aligned(void* block);
void unmap_pages(void* start, std::size_t bytes);
// From then on they cannot be written. False if the system refuses.
bool make_executable(void* start, std::size_t bytes);

// Of physical memory, or what a container leaves of it.
std::size_t memory_bytes();
// Those that this process may keep busy.
int usable_cores();
// Of one core; 0 if it is unknown.
std::int64_t level_2_cache_bytes();
std::string processor_name();

// As pthread_atfork. Any of them may be null.
void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)());
// Calls function(argument) when this thread ends. It stands in for a thread_local's destructor,
// which MinGW runs after it has freed the variable.
void at_thread_exit(void (*function)(void*), void* argument);
// The same as Python's `threading.get_ident()`.
std::uint64_t thread_id();

// Good to some milliseconds, and much cheaper than steady_clock.
std::chrono::nanoseconds coarse_now();

// Empty if it is unset.
std::string environment(const char* name);
// An empty value unsets it.
void set_environment(const char* name, const char* value);
// From the bytes of `environment` or of Python's `os.fsencode`.
std::filesystem::path path_from(const std::string& bytes);
std::string path_text(const std::filesystem::path& path);
// Where the user's programs keep their caches; empty if there is no such place.
std::filesystem::path cache_root();

}  // namespace nk::platform
