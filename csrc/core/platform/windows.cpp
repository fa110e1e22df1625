#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>

#include <array>
#include <system_error>
#include <utility>
#include <vector>

#include "core/platform/platform.h"

namespace nk::platform {
namespace {

using ExitCalls = std::vector<std::pair<void (*)(void*), void*>>;

// The limit of a path, and of an environment variable.
constexpr DWORD kMostCharacters = 32768;

void WINAPI run_exit_calls(void* calls) {
  for (const auto& [function, argument] : *static_cast<ExitCalls*>(calls)) function(argument);
  delete static_cast<ExitCalls*>(calls);
}

}  // namespace

void* open_library(const std::filesystem::path& path, std::string& error) {
  // A library that is named by its path finds those that it needs beside it.
  const DWORD search = path.has_parent_path() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0;
  const auto whole = path.has_parent_path() ? std::filesystem::absolute(path) : path;
  HMODULE library = LoadLibraryExW(whole.c_str(), nullptr, search);
  if (library == nullptr) error = std::system_category().message(static_cast<int>(GetLastError()));
  return library;
}

void* find_loaded_library(const std::filesystem::path& name) {
  HMODULE library = nullptr;
  GetModuleHandleExW(0, name.c_str(), &library);
  return library;
}

void* find_symbol(void* library, const char* name) {
  // As dlsym does, it goes on to the libraries that this one links to.
  FARPROC found = GetProcAddress(static_cast<HMODULE>(library), name);
  char* const start = static_cast<char*>(library);
  const auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(
      start + static_cast<IMAGE_DOS_HEADER*>(library)->e_lfanew);
  const DWORD imports =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (const auto* linked = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(start + imports);
       found == nullptr && imports != 0 && linked->Name != 0; ++linked) {
    if (HMODULE other = GetModuleHandleA(start + linked->Name)) found = GetProcAddress(other, name);
  }
  return reinterpret_cast<void*>(found);
}

std::filesystem::path file_holding(const void* function) {
  HMODULE library = nullptr;
  if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                          static_cast<const wchar_t*>(function), &library)) {
    return {};
  }
  std::wstring name(kMostCharacters, L'\0');
  name.resize(GetModuleFileNameW(library, name.data(), kMostCharacters));
  return name;
}

void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  return _aligned_malloc(bytes, alignment);
}

void* map_pages(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void* map_huge_pages(std::size_t bytes) { return map_pages(bytes); }

void release_aligned(void* block) { _aligned_free(block); }

void unmap_pages(void* start, std::size_t) { VirtualFree(start, 0, MEM_RELEASE); }

bool make_executable(void* start, std::size_t bytes) {
  DWORD before = 0;
  return VirtualProtect(start, bytes, PAGE_EXECUTE_READ, &before) &&
         FlushInstructionCache(GetCurrentProcess(), start, bytes);
}

std::size_t memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

int usable_cores() {
  DWORD_PTR own = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // A mask covers one group of 64 processors, so it counts only if it was narrowed.
  return own != all ? __builtin_popcountll(own)
                    : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

std::int64_t level_2_cache_bytes() {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(bytes / sizeof parts[0]);
  if (!GetLogicalProcessorInformation(parts.data(), &bytes)) return 0;
  for (const auto& part : parts) {
    if (part.Relationship == RelationCache && part.Cache.Level == 2) return part.Cache.Size;
  }
  return 0;
}

std::string processor_name() {
  std::array<char, 256> name{};
  DWORD bytes = name.size();
  RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
               "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &bytes);
  std::string text = name.data();
  text.erase(text.find_last_not_of(' ') + 1);
  return text.empty() ? "CPU" : text;
}

// No process here is forked.
void at_fork(void (*)(), void (*)(), void (*)()) {}

void at_thread_exit(void (*function)(void*), void* argument) {
  static const DWORD slot = FlsAlloc(run_exit_calls);
  auto* calls = static_cast<ExitCalls*>(FlsGetValue(slot));
  if (calls == nullptr) FlsSetValue(slot, calls = new ExitCalls);
  calls->emplace_back(function, argument);
}

std::uint64_t thread_id() { return GetCurrentThreadId(); }

std::chrono::nanoseconds coarse_now() { return std::chrono::milliseconds(GetTickCount64()); }

// The C library that MinGW links is not Python's, and keeps its own stale copy of the variables.
std::string environment(const char* name) {
  const std::filesystem::path wide_name = name;
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  const auto room = static_cast<DWORD>(value.size());
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), room));
  return path_text(value);
}

void set_environment(const char* name, const char* value) {
  SetEnvironmentVariableA(name, *value == '\0' ? nullptr : value);
}

std::filesystem::path path_from(const std::string& bytes) {
  return std::u8string(bytes.begin(), bytes.end());
}

std::string path_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::filesystem::path cache_root() { return path_from(environment("LOCALAPPDATA")); }

}  // namespace nk::platform

#endif
