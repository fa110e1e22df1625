#include "backends/cuda/api/sharing.h"

#include "backends/cuda/api/libraries.h"

namespace nk::cuda {

const Sharing& sharing() {
  driver();
  static const Sharing loaded = [] {
    const SharedLibrary library = SharedLibrary::open(kDriverFile).value();
    Sharing api;
    NK_CUDA_SHARING_FUNCTIONS(NK_LOAD_FUNCTION)
    return api;
  }();
  return loaded;
}

}  // namespace nk::cuda
