#include "backends/cuda/api/sharing.h"

#include "core/support/shared_library.h"

namespace nk::cuda {

const Sharing& sharing() {
  driver();
  static const Sharing loaded = [] {
    const SharedLibrary library = SharedLibrary::open("libcuda.so.1").value();
    Sharing api;
    NK_CUDA_SHARING_FUNCTIONS(NK_LOAD_FUNCTION)
    return api;
  }();
  return loaded;
}

}  // namespace nk::cuda
