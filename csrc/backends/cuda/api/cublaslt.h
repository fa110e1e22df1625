#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "backends/cuda/api/declare.h"
#include "backends/cuda/api/driver.h"

namespace nk::cuda::lt {

using Handle = struct OpaqueCublasLt*;
using Product = struct OpaqueProduct*;
using Layout = struct OpaqueLayout*;
using Preference = struct OpaquePreference*;

struct Algorithm {
  std::array<std::uint64_t, 8> data;
};

struct Candidate {
  Algorithm algorithm;
  std::size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

#define NK_CUBLASLT_CONSTANTS(X)                                      \
  X(kAllocationFailed, CUBLAS_STATUS_ALLOC_FAILED, 3)                 \
  X(kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED, 15)                   \
  X(kFloat32, CUDA_R_32F, 0)                                          \
  X(kFloat64, CUDA_R_64F, 1)                                          \
  X(kFloat16, CUDA_R_16F, 2)                                          \
  X(kBFloat16, CUDA_R_16BF, 14)                                       \
  X(kComputeFloat32, CUBLAS_COMPUTE_32F, 68)                          \
  X(kComputeFloat64, CUBLAS_COMPUTE_64F, 70)                          \
  X(kComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                   \
  X(kAsStored, CUBLAS_OP_N, 0)                                        \
  X(kTransposed, CUBLAS_OP_T, 1)                                      \
  X(kTransposeA, CUBLASLT_MATMUL_DESC_TRANSA, 3)                      \
  X(kTransposeB, CUBLASLT_MATMUL_DESC_TRANSB, 4)                      \
  X(kEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                      \
  X(kBiasPointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)               \
  X(kBiasEpilogue, CUBLASLT_EPILOGUE_BIAS, 4)                         \
  X(kBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)               \
  X(kBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)     \
  X(kMostWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)      \
  X(kReductionSchemes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3) \
  X(kAlignmentA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)       \
  X(kAlignmentB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)       \
  X(kAlignmentC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)       \
  X(kAlignmentD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)       \
  X(kReduceInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)

// clang-format off
#define NK_CUBLASLT_FUNCTIONS(X)                                                                  \
  X(create, cublasLtCreate, int(lt::Handle*))                                                     \
  X(get_error_text, cublasLtGetStatusString, const char*(int))                                    \
  X(create_product, cublasLtMatmulDescCreate, int(lt::Product*, int, int))                        \
  X(destroy_product, cublasLtMatmulDescDestroy, int(lt::Product))                                 \
  X(set_product, cublasLtMatmulDescSetAttribute, int(lt::Product, int, const void*, std::size_t)) \
  X(create_layout, cublasLtMatrixLayoutCreate,                                                    \
    int(lt::Layout*, int, std::uint64_t, std::uint64_t, std::int64_t))                            \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, int(lt::Layout))                                 \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, int(lt::Layout, int, const void*, std::size_t)) \
  X(create_preference, cublasLtMatmulPreferenceCreate, int(lt::Preference*))                      \
  X(destroy_preference, cublasLtMatmulPreferenceDestroy, int(lt::Preference))                     \
  X(set_preference, cublasLtMatmulPreferenceSetAttribute,                                         \
    int(lt::Preference, int, const void*, std::size_t))                                           \
  X(find_algorithms, cublasLtMatmulAlgoGetHeuristic,                                              \
    int(lt::Handle, lt::Product, lt::Layout, lt::Layout, lt::Layout, lt::Layout, lt::Preference,  \
        int, lt::Candidate*, int*))                                                               \
  X(multiply, cublasLtMatmul,                                                                     \
    int(lt::Handle, lt::Product, const void*, const void*, lt::Layout, const void*, lt::Layout,   \
        const void*, const void*, lt::Layout, void*, lt::Layout, const lt::Algorithm*, void*,     \
        std::size_t, StreamHandle))
// clang-format on

NK_CUBLASLT_CONSTANTS(NK_DECLARE_CONSTANT)

struct Api {
  NK_CUBLASLT_FUNCTIONS(NK_DECLARE_FUNCTION)
};

// Opened on first use. Throws DeviceError with the remedy.
const Api& api();

// Throws MemoryError, UnsupportedError or DeviceError.
void check(int status, std::string_view action);

}  // namespace nk::cuda::lt
