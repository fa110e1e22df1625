#include "backends/cuda/api/cudnn.h"

#include <array>

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"

namespace nk::cuda::dnn {
namespace {

namespace fs = std::filesystem;

constexpr int kCudnnMajor = 9;
// Each comes after those that it links to.
constexpr std::array kParts{
    "graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};

[[noreturn]] void fail_to_open(std::string_view problem) {
  fail<DeviceError>("cuda: convolution needs cuDNN 9, which ", problem, "; run ",
                    install_command(driver().toolkit_major));
}

// Empty for the loader's own search path.
fs::path find_folder() {
  for (const fs::path& folder : wheel_folders("cudnn")) {
    std::error_code ignored;
    if (fs::exists(folder / library_file("cudnn", kCudnnMajor), ignored)) return folder;
  }
  return {};
}

fs::path folder_of(const SharedLibrary& library) {
  std::size_t (*function)() = nullptr;
  library.load(function, "cudnnGetVersion");
  return platform::file_holding(reinterpret_cast<void*>(function)).parent_path();
}

SharedLibrary open_file(const fs::path& path) {
  std::string reason;
  auto opened = SharedLibrary::open(path, &reason);
  if (!opened) fail_to_open(text("did not load (", reason, ")"));
  return *opened;
}

// cuDNN opens its parts by name when it first needs them, and aborts if one is missing. Loading
// them first turns that into an error, and keeps it from finding another version's.
SharedLibrary open_library() {
  const auto loaded = SharedLibrary::find_loaded(library_file("cudnn", kCudnnMajor));
  const SharedLibrary library =
      loaded ? *loaded : open_file(find_folder() / library_file("cudnn", kCudnnMajor));
  const fs::path folder = folder_of(library);
  for (const char* part : kParts) {
    const std::string name = library_file(text("cudnn_", part), kCudnnMajor);
    if (SharedLibrary::find_loaded(name)) continue;
    std::error_code ignored;
    open_file(fs::exists(folder / name, ignored) ? folder / name : fs::path(name));
  }
  // Those that only some versions have.
  if (platform::kIsWindows) open_companions(folder, "cudnn_engines_");
  return library;
}

Api open_api() {
  const SharedLibrary library = open_library();
  Api api;
  NK_CUDNN_FUNCTIONS(NK_LOAD_FUNCTION)
  const auto major = static_cast<int>(api.get_cuda_version() / 1000);
  if (major > driver().toolkit_major) {
    // The two wheels write to the same files.
    fail_to_open(text("is installed for CUDA ", major,
                      ", too new for this driver or card; run `pip uninstall nvidia-cudnn-cu",
                      major, " nvidia-cudnn-cu12` first"));
  }
  constexpr std::size_t kFirstWithoutOldCards = 91100;
  if (driver().has_only_old_cards && api.get_version() >= kFirstWithoutOldCards) {
    fail<DeviceError>(
        "cuda: from 9.11, cuDNN serves no card older than Turing; run `pip install "
        "\"nvidia-cudnn-cu12<9.11\"`");
  }
  // It treats cuBLASLt as it does its parts.
  open_toolkit_library({"cublasLt", "cublas"}, major);
  return api;
}

}  // namespace

const Api& api() {
  static const Api opened = open_api();
  return opened;
}

void check(int status, std::string_view action) {
  if (status == 0) return;
  std::array<char, 512> reason{};
  api().get_last_error(reason.data(), reason.size() - 1);
  if (status == kPartsDiffer || status == kPartDidNotLoad) {
    fail_to_open(text("is installed in parts that do not fit (", reason.data(), ")"));
  }
  const std::string message =
      text("cuda: cuDNN cannot ", action, ": ", api().get_error_text(status),
           reason[0] == '\0' ? "" : text(" (", reason.data(), ")"));
  if (status == kHostAllocationFailed || status == kDeviceAllocationFailed) {
    throw MemoryError(message);
  }
  // The thousands give a status's category.
  if (status / 1000 == kNotSupported / 1000) throw UnsupportedError(message);
  throw DeviceError(message);
}

}  // namespace nk::cuda::dnn
