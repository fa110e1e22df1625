#include "backends/cuda/api/nvrtc.h"

#include "backends/cuda/api/libraries.h"

namespace nk::cuda {

Nvrtc open_nvrtc(int newest_major, bool gives_ptx) {
  const char* builtins = platform::kIsWindows ? "nvrtc-builtins64_" : "libnvrtc-builtins.so";
  const SharedLibrary library =
      open_toolkit_library({"nvrtc", "cuda_nvrtc", {{"cuda_nvrtc", builtins}}}, newest_major);
  Nvrtc api;
  NK_NVRTC_FUNCTIONS(NK_LOAD_FUNCTION)
  if (gives_ptx) {
    NK_NVRTC_PTX_FUNCTIONS(NK_LOAD_FUNCTION)
  }
  return api;
}

}  // namespace nk::cuda
