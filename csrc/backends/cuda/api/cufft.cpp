#include "backends/cuda/api/cufft.h"

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"

namespace nk::cuda::fft {
namespace {

Api open_api() {
  const SharedLibrary library = open_toolkit_library({.name = "cufft",
                                                      .wheel_folder = "cufft",
                                                      .companions = {{"nvjitlink", "nvJitLink_"}},
                                                      .version_lag = 1},
                                                     driver().toolkit_major);
  Api api;
  NK_CUFFT_FUNCTIONS(NK_LOAD_FUNCTION)
  return api;
}

}  // namespace

const Api& api() {
  static const Api opened = open_api();
  return opened;
}

void check(int status, std::string_view action) {
  if (status == 0) return;
  const std::string failure = text("cuda: cuFFT cannot ", action);
  switch (status) {
    case kAllocationFailed: fail<MemoryError>(failure, ": out of memory");
    case kInvalidSize:
    case kNotSupported: fail<UnsupportedError>(failure, "; split the array, or use the cpu");
    case kMissingDependency:
      fail<DeviceError>(failure, " without NVRTC and nvJitLink; run ",
                        install_command(driver().toolkit_major));
    default: fail<DeviceError>(failure, ": cufftResult ", status);
  }
}

}  // namespace nk::cuda::fft
