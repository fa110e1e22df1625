#include "backends/cuda/api/dependencies.h"

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"

namespace nk::cuda {

const Dependencies* dependencies() {
  driver();
  static const auto loaded = []() -> std::optional<Dependencies> {
    const SharedLibrary library = SharedLibrary::open(kDriverFile).value();
    Dependencies api;
    try {
      NK_CUDA_DEPENDENCY_FUNCTIONS(NK_LOAD_FUNCTION)
    } catch (const DeviceError&) {
      return std::nullopt;
    }
    return api;
  }();
  return loaded ? &*loaded : nullptr;
}

}  // namespace nk::cuda
