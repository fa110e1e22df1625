#include "backends/cuda/api/cudnn.h"

#include <array>

#include "backends/cuda/api/libraries.h"
#include "core/error.h"

namespace nk::cuda::dnn {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFileName = "libcudnn.so.9";
// Each comes after those that it links to.
constexpr std::array kParts{
    "graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};

[[noreturn]] void fail_to_open(std::string_view problem) {
  const int major = driver().version / 1000;
  fail<DeviceError>("cuda: convolution needs cuDNN 9, which ", problem, "; run `pip install ",
                    major == 12 ? "nvidia-cudnn-cu12" : "\"numkern[cuda]\"", "`");
}

// Empty for the loader's own search path.
fs::path find_folder() {
  for (const fs::path& folder : wheel_folders("cudnn")) {
    std::error_code ignored;
    if (fs::exists(folder / kFileName, ignored)) return folder;
  }
  return {};
}

// cuDNN opens its parts by name, and aborts if one is missing. Loading them first turns that into
// an error, and keeps it from finding another version's.
SharedLibrary open_library() {
  if (auto loaded = SharedLibrary::find_loaded(kFileName)) return *loaded;
  const fs::path folder = find_folder();
  const auto open = [&](const std::string& name) {
    std::string reason;
    auto opened = SharedLibrary::open(folder / name, &reason);
    if (!opened) fail_to_open(text("did not load (", reason, ")"));
    return *opened;
  };
  for (const char* part : kParts) open(text("libcudnn_", part, ".so.9"));
  return open(kFileName);
}

Api open_api() {
  const SharedLibrary library = open_library();
  Api api;
  NK_CUDNN_FUNCTIONS(NK_LOAD_FUNCTION)
  const auto major = static_cast<int>(api.get_cuda_version() / 1000);
  if (major > driver().version / 1000) {
    fail_to_open(text("is installed for CUDA ", major, ", too new for this driver"));
  }
  // It treats cuBLASLt as it does its parts.
  open_toolkit_library({"cublasLt", "cublas", ""}, major);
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
