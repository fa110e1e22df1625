#include "backends/cuda/readiness.h"

#include <array>

#include "backends/cuda/api/cublaslt.h"
#include "backends/cuda/api/cudnn.h"
#include "backends/cuda/api/cufft.h"
#include "backends/cuda/api/cusolver.h"
#include "backends/cuda/api/libraries.h"
#include "backends/cuda/runtime/compiler.h"
#include "core/support/error.h"

namespace nk::cuda {
namespace {

template <class Function>
std::string file_name_of(Function* function) {
  return platform::path_text(platform::file_holding(reinterpret_cast<void*>(function)));
}

struct UsedLibrary {
  const char* name;
  // Gives its file.
  std::string (*load)();
};

constexpr std::array<UsedLibrary, 5> kUsedLibraries{{
    {"NVRTC", [] { return file_name_of(open_nvrtc(driver().toolkit_major).compile); }},
    {"cuBLASLt", [] { return file_name_of(lt::api().create); }},
    {"cuDNN", [] { return file_name_of(dnn::api().create); }},
    {"cuFFT", [] { return file_name_of(fft::api().create); }},
    {"cuSOLVER", [] { return file_name_of(solver::api().create); }},
}};

}  // namespace

void require_kernels(int index) {
  const Compiler compiler(capability_of(driver(), index), driver().toolkit_major);
}

void require_products() { lt::api(); }

std::vector<LibraryReport> report_libraries() {
  driver();
  std::vector<LibraryReport> reports;
  for (const auto& [name, load] : kUsedLibraries) {
    try {
      reports.push_back({name, load()});
    } catch (const DeviceError& error) {
      reports.push_back({name, error.what()});
    }
  }
  return reports;
}

}  // namespace nk::cuda
