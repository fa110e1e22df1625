#pragma once

#include <string_view>

#include "core/support/shared_library.h"

namespace nk::cuda {

inline constexpr int kOldestMajorVersion = 12;
inline constexpr int kNewestMajorVersion = 13;

// One of the CUDA toolkit's libraries.
struct ToolkitLibrary {
  // "nvrtc" for libnvrtc.so.13.
  std::string_view name;
  // Its folder in the CUDA 12 wheels: nvidia/<folder>/lib. Later ones share nvidia/cu<major>/lib.
  std::string_view wheel_folder;
  // How the file names start of the libraries that it opens by name alone, if there are any.
  std::string_view companions;
  // How far its own major version is behind the toolkit's: CUDA 13 has libcufft.so.12.
  int version_lag = 0;
  // Our extra that installs it.
  std::string_view extra = "cuda";
};

// Each place where a wheel of NVIDIA's may have put nvidia/<name>/lib.
std::vector<std::filesystem::path> wheel_folders(std::string_view name);

// A copy that the process has loaded, else one from NVIDIA's wheels, else the system's; of CUDA
// `newest_major` or older. Throws DeviceError with the remedy.
SharedLibrary open_toolkit_library(const ToolkitLibrary& library, int newest_major);

}  // namespace nk::cuda
