// Checks the back end's own declarations of NVIDIA's interfaces against NVIDIA's headers.

// Skips the half-precision headers, which need another package. cuBLAS only points to their types.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn_graph.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#include <cstddef>
#include <iostream>
#include <type_traits>

#include "backends/cuda/api/cublaslt.h"
#include "backends/cuda/api/cudnn.h"
#include "backends/cuda/api/cufft.h"
#include "backends/cuda/api/cusolver.h"
#include "backends/cuda/api/dependencies.h"
#include "backends/cuda/api/driver.h"
#include "backends/cuda/api/nvrtc.h"
#include "backends/cuda/api/sharing.h"

namespace nk::cuda {
namespace {

// NVIDIA's type in our spelling: enums are int, and each handle or struct is the one we declare.
template <class T>
struct Ours : std::conditional<std::is_enum_v<T>, int, T> {};
template <class T>
using OursOf = typename Ours<T>::type;
template <class T>
  requires std::is_const_v<T>
struct Ours<T> : std::type_identity<const OursOf<std::remove_const_t<T>>> {};
template <class T>
struct Ours<T*> : std::type_identity<OursOf<T>*> {};
template <class Result, class... Parameters>
struct Ours<Result(Parameters...)> : std::type_identity<OursOf<Result>(OursOf<Parameters>...)> {};

#define SPELL(theirs, ours) \
  template <>               \
  struct Ours<theirs> : std::type_identity<ours> {}

SPELL(CUdeviceptr, DevicePointer);
SPELL(CUcontext, ContextHandle);
SPELL(CUstream, StreamHandle);
SPELL(CUevent, EventHandle);
SPELL(CUmodule, ModuleHandle);
SPELL(CUfunction, FunctionHandle);
SPELL(CUgraph, GraphHandle);
SPELL(CUgraphNode, NodeHandle);
SPELL(CUgraphEdgeData, EdgeData);
SPELL(CUgraphExec, ExecutableHandle);
SPELL(CUlaunchConfig, LaunchConfig);
SPELL(cufftComplex, fft::Complex64);
SPELL(cufftDoubleComplex, fft::Complex128);
SPELL(cusolverDnHandle_t, solver::Handle);
SPELL(cusolverDnParams_t, solver::Options);
SPELL(syevjInfo_t, solver::JacobiOptions);
SPELL(cublasHandle_t, solver::BlasHandle);
SPELL(cudnnHandle_t, dnn::Handle);
SPELL(nvrtcProgram, NvrtcProgram);
SPELL(cublasLtHandle_t, lt::Handle);
SPELL(cublasLtMatmulDesc_t, lt::Product);
SPELL(cublasLtMatrixLayout_t, lt::Layout);
SPELL(cublasLtMatmulPreference_t, lt::Preference);
SPELL(cublasLtMatmulAlgo_t, lt::Algorithm);
SPELL(cublasLtMatmulHeuristicResult_t, lt::Candidate);

int count_mismatches() {
  int mismatches = 0;
  const auto expect = [&](bool matches, const char* name) {
    if (matches) return;
    std::cerr << name << " differs from NVIDIA's header\n";
    ++mismatches;
  };
#define CHECK_CONSTANT(name, original, value) expect((original) == (value), #original);
#define CHECK_FUNCTION(name, symbol, ...) \
  expect(std::is_same_v<OursOf<decltype(::symbol)>, __VA_ARGS__>, #symbol);
  NK_CUDA_DRIVER_CONSTANTS(CHECK_CONSTANT)
  NK_CUDA_DRIVER_FUNCTIONS(CHECK_FUNCTION)
  NK_CUDA_DEPENDENCY_CONSTANTS(CHECK_CONSTANT)
  NK_CUDA_DEPENDENCY_FUNCTIONS(CHECK_FUNCTION)
  NK_CUDA_SHARING_CONSTANTS(CHECK_CONSTANT)
  NK_CUDA_SHARING_FUNCTIONS(CHECK_FUNCTION)
  NK_NVRTC_FUNCTIONS(CHECK_FUNCTION)
  NK_NVRTC_PTX_FUNCTIONS(CHECK_FUNCTION)
  NK_CUFFT_CONSTANTS(CHECK_CONSTANT)
  NK_CUFFT_FUNCTIONS(CHECK_FUNCTION)
  NK_CUBLASLT_CONSTANTS(CHECK_CONSTANT)
  NK_CUBLASLT_FUNCTIONS(CHECK_FUNCTION)
  NK_CUDNN_CONSTANTS(CHECK_CONSTANT)
  NK_CUDNN_FUNCTIONS(CHECK_FUNCTION) {
    using namespace solver;
    NK_CUSOLVER_CONSTANTS(CHECK_CONSTANT)
    NK_CUSOLVER_FUNCTIONS(CHECK_FUNCTION)
#define CHECK_TYPED(T, R, L, Q, E) NK_CUSOLVER_TYPED_FUNCTIONS(CHECK_FUNCTION, T, R, L, Q, E)
    NK_CUSOLVER_TYPES(CHECK_TYPED)
  }

  expect(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute) &&
             offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value),
         "CUlaunchAttribute");
  expect(sizeof(LaunchConfig) == sizeof(CUlaunchConfig) &&
             offsetof(LaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX) &&
             offsetof(LaunchConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes) &&
             offsetof(LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream) &&
             offsetof(LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs) &&
             offsetof(LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs),
         "CUlaunchConfig");

  using Result = cublasLtMatmulHeuristicResult_t;
  expect(sizeof(lt::Algorithm) == sizeof(cublasLtMatmulAlgo_t), "cublasLtMatmulAlgo_t");
  expect(sizeof(lt::Candidate) == sizeof(Result) &&
             offsetof(lt::Candidate, algorithm) == offsetof(Result, algo) &&
             offsetof(lt::Candidate, workspace_bytes) == offsetof(Result, workspaceSize),
         "cublasLtMatmulHeuristicResult_t");
  return mismatches;
}

}  // namespace
}  // namespace nk::cuda

int main() { return nk::cuda::count_mismatches() == 0 ? 0 : 1; }
