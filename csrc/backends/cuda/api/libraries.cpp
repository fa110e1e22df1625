#include "backends/cuda/api/libraries.h"

#include <algorithm>
#include <vector>

#include "core/support/error.h"

namespace nk::cuda {
namespace {

namespace fs = std::filesystem;

// The loader does not search `folder`, but it knows a library by name once that is loaded.
void open_companions(const ToolkitLibrary& library, const fs::path& folder) {
  if (library.companions.empty()) return;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(library.companions)) {
      SharedLibrary::open(entry.path());
    }
  }
}

}  // namespace

std::vector<fs::path> wheel_folders(std::string_view name) {
  std::vector<fs::path> folders{library_directory().parent_path()};
  for (const auto& root : package_roots()) folders.emplace_back(root);
  for (fs::path& root : folders) root = root / "nvidia" / name / "lib";
  return folders;
}

SharedLibrary open_toolkit_library(const ToolkitLibrary& library, int newest_major) {
  newest_major = std::min(newest_major, kNewestMajorVersion);
  const auto file_name = [&](int major) {
    return text("lib", library.name, ".so.", major - library.version_lag);
  };
  // Why a file that exists did not load.
  std::string reason;
  const auto open_in = [&](const fs::path& folder, int major) -> std::optional<SharedLibrary> {
    std::error_code ignored;
    if (!fs::exists(folder / file_name(major), ignored)) return std::nullopt;
    open_companions(library, folder);
    return SharedLibrary::open(folder / file_name(major), &reason);
  };

  for (int major = newest_major; major >= kOldestMajorVersion; --major) {
    if (auto loaded = SharedLibrary::find_loaded(file_name(major))) return *loaded;
  }
  for (int major = newest_major; major >= kOldestMajorVersion; --major) {
    const std::string name = major == 12 ? text(library.wheel_folder) : text("cu", major);
    for (const fs::path& folder : wheel_folders(name)) {
      if (auto opened = open_in(folder, major)) return *opened;
    }
  }
  for (int major = newest_major; major >= kOldestMajorVersion; --major) {
    if (auto opened = SharedLibrary::open(file_name(major))) return *opened;
    if (auto opened = open_in("/usr/local/cuda/lib64", major)) return *opened;
  }

  std::string package = text("nvidia-", library.wheel_folder, "-cu12");
  std::ranges::replace(package, '_', '-');
  fail<DeviceError>(
      "cuda: ", file_name(newest_major),
      reason.empty() ? " was not found" : text(" did not load (", reason, ")"),
      "; run `pip install \"numkern[", library.extra, "]\"`",
      newest_major == 12
          ? text(" with a CUDA 13 driver, or with this one `pip install ", package, "`")
          : "");
}

}  // namespace nk::cuda
