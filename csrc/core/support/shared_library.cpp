#include "core/support/shared_library.h"

#include <dlfcn.h>

#include "core/support/error.h"

namespace nk {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name, std::string* error) {
  if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return SharedLibrary(handle, name);
  }
  if (error != nullptr) *error = dlerror();
  return std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::find_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle, name);
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail<DeviceError>(name_, " lacks ", symbol, "; install a newer version");
  return address;
}

std::filesystem::path library_directory() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&library_directory), &library);
  return std::filesystem::absolute(library.dli_fname).parent_path();
}

std::vector<std::filesystem::path>& package_roots() {
  static auto* const roots = new std::vector<std::filesystem::path>;
  return *roots;
}

}  // namespace nk
