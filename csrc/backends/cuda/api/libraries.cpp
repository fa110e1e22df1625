#include "backends/cuda/api/libraries.h"

#include <algorithm>
#include <vector>

#include "core/support/error.h"

namespace nk::cuda {
namespace {

namespace fs = std::filesystem;

// Where NVIDIA's installer puts the toolkit's libraries.
fs::path toolkit_folder(int major) {
  if (!platform::kIsWindows) return "/usr/local/cuda/lib64";
  const fs::path toolkit = platform::path_from(platform::environment("CUDA_PATH"));
  return toolkit.empty() ? toolkit : toolkit / (major == 12 ? "bin" : "bin/x64");
}

}  // namespace

void open_companions(const fs::path& folder, std::string_view prefix) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path name = entry.path().filename();
    if (platform::path_text(name).starts_with(prefix) && !SharedLibrary::find_loaded(name))
      SharedLibrary::open(entry.path());
  }
}

std::string install_command(int major, std::string_view extra) {
  // The two versions' extras must not be mixed.
  if (SharedLibrary::find_loaded(library_file("nvrtc", 12))) major = 12;
  return text("`pip install \"numkern[", extra, major == 12 ? "12" : "", "]\"`");
}

std::string library_file(std::string_view name, int major) {
  if (!platform::kIsWindows) return text("lib", name, ".so.", major);
  return text(name, "64_", major, name == "nvrtc" ? "0_0" : "", ".dll");
}

std::vector<fs::path> wheel_folders(std::string_view name) {
  const char* on_windows = name == "cu13" ? "bin/x86_64" : "bin";
  const char* inside = platform::kIsWindows ? on_windows : "lib";
  std::vector<fs::path> folders{library_directory().parent_path()};
  for (const auto& root : package_roots()) folders.emplace_back(root);
  for (fs::path& root : folders) root = root / "nvidia" / name / inside;
  return folders;
}

SharedLibrary open_toolkit_library(const ToolkitLibrary& library, int newest_major) {
  newest_major = std::min(newest_major, kNewestMajorVersion);
  const auto file_name = [&](int major) {
    return library_file(library.name, major - library.version_lag);
  };
  // Why a file that exists did not load.
  std::string reason;
  const auto open_in = [&](const fs::path& folder, int major) -> std::optional<SharedLibrary> {
    std::error_code ignored;
    if (folder.empty() || !fs::exists(folder / file_name(major), ignored)) return std::nullopt;
    for (const auto& [wheel_folder, prefix] : library.companions) {
      open_companions(folder, prefix);
      if (major == 12)
        open_companions(folder.parent_path().parent_path() / wheel_folder / folder.filename(),
                        prefix);
    }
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
    if (auto opened = open_in(toolkit_folder(major), major)) return *opened;
  }

  fail<DeviceError>("cuda: ", file_name(newest_major),
                    reason.empty() ? " was not found" : text(" did not load (", reason, ")"),
                    "; run ", install_command(newest_major, library.extra));
}

}  // namespace nk::cuda
