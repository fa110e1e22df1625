#pragma once

#include <string_view>

#include "core/platform/platform.h"
#include "core/support/shared_library.h"
#include "core/support/text.h"

namespace nk::cuda {

inline constexpr const char* kDriverFile = platform::kIsWindows ? "nvcuda.dll" : "libcuda.so.1";

inline constexpr int kOldestMajorVersion = 12;
inline constexpr int kNewestMajorVersion = 13;
// Compute capabilities, as 10 * major + minor: Maxwell's, and Turing's.
inline constexpr int kOldestCapability = 50;
inline constexpr int kOldestCapabilityOfCuda13 = 75;

// "7.5"
inline std::string capability_text(int capability) {
  return text(capability / 10, ".", capability % 10);
}

// Libraries that another asks for by name alone. The loader would not search their folder, but it
// knows a library by name once that is loaded. On Linux, most of NVIDIA's name their folders.
struct Companions {
  // In the CUDA 12 wheels.
  std::string_view wheel_folder;
  // How their file names start.
  std::string_view prefix;
};

// Loads those in `folder` whose names the process does not know yet.
void open_companions(const std::filesystem::path& folder, std::string_view prefix);

// One of the CUDA toolkit's libraries.
struct ToolkitLibrary {
  // "nvrtc" for libnvrtc.so.13.
  std::string_view name;
  // Its folder in the CUDA 12 wheels: nvidia/<folder>/lib. Later ones share nvidia/cu<major>/lib.
  std::string_view wheel_folder;
  // Each comes after those that it links to.
  std::vector<Companions> companions;
  // How far its own major version is behind the toolkit's: CUDA 13 has libcufft.so.12.
  int version_lag = 0;
  // Our extra that installs it, for CUDA 13.
  std::string_view extra = "cuda";
};

// The command, in backquotes, that installs one of our extras for that major version of CUDA, or
// for 12 if that is in use.
std::string install_command(int major, std::string_view extra = "cuda");

// libcufft.so.12, or on Windows cufft64_12.dll.
std::string library_file(std::string_view name, int major);

// Each place where a wheel of NVIDIA's may have put the libraries of nvidia/<name>.
std::vector<std::filesystem::path> wheel_folders(std::string_view name);

// A copy that the process has loaded, else one from NVIDIA's wheels, else the system's; of CUDA
// `newest_major` or older. Throws DeviceError with the remedy.
SharedLibrary open_toolkit_library(const ToolkitLibrary& library, int newest_major);

}  // namespace nk::cuda
