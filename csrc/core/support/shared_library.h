#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace nk {

// A library opened at run time. It is never closed.
class SharedLibrary {
 public:
  // On failure, `error` (if given) receives the loader's reason.
  static std::optional<SharedLibrary> open(const std::filesystem::path& name,
                                           std::string* error = nullptr);
  // Only if the process has loaded it already.
  static std::optional<SharedLibrary> find_loaded(const std::filesystem::path& name);

  // Sets `function` to the symbol, or throws DeviceError.
  template <class Function>
  void load(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  SharedLibrary(void* handle, std::filesystem::path name)
      : handle_(handle), name_(std::move(name)) {}
  void* address_of(const char* symbol) const;

  void* handle_;
  std::filesystem::path name_;
};

// The folder that holds this library: in a Python install, site-packages/numkern.
std::filesystem::path library_directory();

// Folders that may hold NVIDIA's wheels. The Python module sets them to sys.path as it loads,
// before any device is opened.
std::vector<std::filesystem::path>& package_roots();

}  // namespace nk
