#include "backends/cuda/api/nvrtc.h"

#include "backends/cuda/api/libraries.h"

namespace nk::cuda {

Nvrtc open_nvrtc(int newest_major) {
  const SharedLibrary library =
      open_toolkit_library({"nvrtc", "cuda_nvrtc", "libnvrtc-builtins.so"}, newest_major);
  Nvrtc api;
  NK_NVRTC_FUNCTIONS(NK_LOAD_FUNCTION)
  return api;
}

}  // namespace nk::cuda
