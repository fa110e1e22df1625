#include "core/support/shared_library.h"

#include "core/platform/platform.h"
#include "core/support/error.h"

namespace nk {

std::optional<SharedLibrary> SharedLibrary::open(const std::filesystem::path& name,
                                                 std::string* error) {
  std::string ignored;
  void* handle = platform::open_library(name, error != nullptr ? *error : ignored);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle, name);
}

std::optional<SharedLibrary> SharedLibrary::find_loaded(const std::filesystem::path& name) {
  void* handle = platform::find_loaded_library(name);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle, name);
}

void* SharedLibrary::address_of(const char* symbol) const {
  if (void* address = platform::find_symbol(handle_, symbol)) return address;
  fail<DeviceError>(platform::path_text(name_), " lacks ", symbol, "; install a newer version");
}

std::filesystem::path library_directory() {
  const auto* function = reinterpret_cast<void*>(&library_directory);
  return std::filesystem::absolute(platform::file_holding(function)).parent_path();
}

std::vector<std::filesystem::path>& package_roots() {
  static auto* const roots = new std::vector<std::filesystem::path>;
  return *roots;
}

}  // namespace nk
