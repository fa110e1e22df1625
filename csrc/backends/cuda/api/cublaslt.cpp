#include "backends/cuda/api/cublaslt.h"

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"

namespace nk::cuda::lt {
namespace {

Api open_api() {
  const SharedLibrary library =
      open_toolkit_library({"cublasLt", "cublas"}, driver().toolkit_major);
  Api api;
  NK_CUBLASLT_FUNCTIONS(NK_LOAD_FUNCTION)
  return api;
}

}  // namespace

const Api& api() {
  static const Api opened = open_api();
  return opened;
}

void check(int status, std::string_view action) {
  if (status == 0) return;
  const std::string message =
      text("cuda: cuBLASLt cannot ", action, ": ", api().get_error_text(status));
  if (status == kAllocationFailed) throw MemoryError(message);
  if (status == kNotSupported) throw UnsupportedError(message);
  throw DeviceError(message);
}

}  // namespace nk::cuda::lt
