#include "backends/cuda/api/cusolver.h"

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"

namespace nk::cuda::solver {
namespace {

Api open_api() {
  const std::vector<Companions> on_windows{{"nvjitlink", "nvJitLink_"},
                                           {"cublas", "cublasLt64_"},
                                           {"cublas", "cublas64_"},
                                           {"cusparse", "cusparse64_"}};
  const SharedLibrary library = open_toolkit_library(
      {"cusolver", "cusolver", on_windows, 1, "cusolver"}, driver().toolkit_major);
  Api api;
  NK_CUSOLVER_FUNCTIONS(NK_LOAD_FUNCTION)
#define NK_LOAD_TYPED(T, R, L, Q, E)                             \
  [&](TypedApi<T>& api) {                                        \
    NK_CUSOLVER_TYPED_FUNCTIONS(NK_LOAD_FUNCTION, T, R, L, Q, E) \
  }(std::get<TypedApi<T>>(api.typed));
  NK_CUSOLVER_TYPES(NK_LOAD_TYPED)
#undef NK_LOAD_TYPED
  return api;
}

void check_status(std::string_view library, int status, int out_of_memory,
                  std::string_view action) {
  if (status == 0) return;
  const std::string message = text("cuda: ", library, " cannot ", action, ": status ", status);
  if (status == out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

}  // namespace

const Api& api() {
  static const Api opened = open_api();
  return opened;
}

void check(int status, std::string_view action) {
  check_status("cuSOLVER", status, kAllocationFailed, action);
}

void check_blas(int status, std::string_view action) {
  check_status("cuBLAS", status, kBlasAllocationFailed, action);
}

}  // namespace nk::cuda::solver
