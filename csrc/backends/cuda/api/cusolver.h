#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "backends/cuda/api/declare.h"
#include "backends/cuda/api/driver.h"

// cuSOLVER, and the factorisations of batches that lie in cuBLAS, which it links to.
namespace nk::cuda::solver {

using Handle = struct OpaqueSolver*;
using Options = struct OpaqueSolverOptions*;
using JacobiOptions = struct OpaqueJacobiOptions*;
using BlasHandle = struct OpaqueBlas*;
using Long = std::int64_t;
using Size = std::size_t;

#define NK_CUSOLVER_CONSTANTS(X)                          \
  X(kAllocationFailed, CUSOLVER_STATUS_ALLOC_FAILED, 2)   \
  X(kBlasAllocationFailed, CUBLAS_STATUS_ALLOC_FAILED, 3) \
  X(kFloat32, CUDA_R_32F, 0)                              \
  X(kFloat64, CUDA_R_64F, 1)                              \
  X(kComplex64, CUDA_C_32F, 4)                            \
  X(kComplex128, CUDA_C_64F, 5)                           \
  X(kAsStored, CUBLAS_OP_N, 0)                            \
  X(kLower, CUBLAS_FILL_MODE_LOWER, 0)                    \
  X(kUpper, CUBLAS_FILL_MODE_UPPER, 1)                    \
  X(kNoVectors, CUSOLVER_EIG_MODE_NOVECTOR, 0)            \
  X(kVectors, CUSOLVER_EIG_MODE_VECTOR, 1)

// clang-format off
#define NK_CUSOLVER_FUNCTIONS(X)                                                                   \
  X(create, cusolverDnCreate, int(Handle*))                                                        \
  X(set_stream, cusolverDnSetStream, int(Handle, StreamHandle))                                    \
  X(create_options, cusolverDnCreateParams, int(Options*))                                         \
  X(create_jacobi_options, cusolverDnCreateSyevjInfo, int(JacobiOptions*))                         \
  X(create_blas, cublasCreate_v2, int(BlasHandle*))                                                \
  X(set_blas_stream, cublasSetStream_v2, int(BlasHandle, StreamHandle))                            \
  X(size_getrf, cusolverDnXgetrf_bufferSize,                                                       \
    int(Handle, Options, Long, Long, int, const void*, Long, int, Size*, Size*))                   \
  X(getrf, cusolverDnXgetrf,                                                                       \
    int(Handle, Options, Long, Long, int, void*, Long, Long*, int, void*, Size, void*, Size,       \
        int*))                                                                                     \
  X(getrs, cusolverDnXgetrs,                                                                       \
    int(Handle, Options, int, Long, Long, int, const void*, Long, const Long*, int, void*, Long,   \
        int*))                                                                                     \
  X(size_potrf, cusolverDnXpotrf_bufferSize,                                                       \
    int(Handle, Options, int, Long, int, const void*, Long, int, Size*, Size*))                    \
  X(potrf, cusolverDnXpotrf,                                                                       \
    int(Handle, Options, int, Long, int, void*, Long, int, void*, Size, void*, Size, int*))        \
  X(size_geqrf, cusolverDnXgeqrf_bufferSize,                                                       \
    int(Handle, Options, Long, Long, int, const void*, Long, int, const void*, int, Size*, Size*)) \
  X(geqrf, cusolverDnXgeqrf,                                                                       \
    int(Handle, Options, Long, Long, int, void*, Long, int, void*, int, void*, Size, void*, Size,  \
        int*))                                                                                     \
  X(size_syevd, cusolverDnXsyevd_bufferSize,                                                       \
    int(Handle, Options, int, int, Long, int, const void*, Long, int, const void*, int, Size*,     \
        Size*))                                                                                    \
  X(syevd, cusolverDnXsyevd,                                                                       \
    int(Handle, Options, int, int, Long, int, void*, Long, int, void*, int, void*, Size, void*,    \
        Size, int*))                                                                               \
  X(size_syev_batch, cusolverDnXsyevBatched_bufferSize,                                            \
    int(Handle, Options, int, int, Long, int, const void*, Long, int, const void*, int, Size*,     \
        Size*, Long))                                                                              \
  X(syev_batch, cusolverDnXsyevBatched,                                                            \
    int(Handle, Options, int, int, Long, int, void*, Long, int, void*, int, void*, Size, void*,    \
        Size, int*, Long))                                                                         \
  X(size_geev, cusolverDnXgeev_bufferSize,                                                         \
    int(Handle, Options, int, int, Long, int, const void*, Long, int, const void*, int,            \
        const void*, Long, int, const void*, Long, int, Size*, Size*))                             \
  X(geev, cusolverDnXgeev,                                                                         \
    int(Handle, Options, int, int, Long, int, void*, Long, int, void*, int, void*, Long, int,      \
        void*, Long, int, void*, Size, void*, Size, int*))                                         \
  X(size_gesvdp, cusolverDnXgesvdp_bufferSize,                                                     \
    int(Handle, Options, int, int, Long, Long, int, const void*, Long, int, const void*, int,      \
        const void*, Long, int, const void*, Long, int, Size*, Size*))                             \
  X(gesvdp, cusolverDnXgesvdp,                                                                     \
    int(Handle, Options, int, int, Long, Long, int, void*, Long, int, void*, int, void*, Long,     \
        int, void*, Long, int, void*, Size, void*, Size, int*, double*))                           \
  X(size_gesvd, cusolverDnXgesvd_bufferSize,                                                       \
    int(Handle, Options, signed char, signed char, Long, Long, int, const void*, Long, int,        \
        const void*, int, const void*, Long, int, const void*, Long, int, Size*, Size*))           \
  X(gesvd, cusolverDnXgesvd,                                                                       \
    int(Handle, Options, signed char, signed char, Long, Long, int, void*, Long, int, void*, int,  \
        void*, Long, int, void*, Long, int, void*, Size, void*, Size, int*))

// Those with a name for each type T, of real type R. L is its letter, and Q and E are LAPACK's
// name for forming Q and its prefix for Hermitian matrices.
#define NK_CUSOLVER_TYPED_FUNCTIONS(X, T, R, L, Q, E)                                              \
  X(size_orgqr, cusolverDn##L##Q##_bufferSize,                                                  \
    int(Handle, int, int, int, const T*, int, const T*, int*))                                     \
  X(orgqr, cusolverDn##L##Q, int(Handle, int, int, int, T*, int, const T*, T*, int, int*))    \
  X(size_syevj_batch, cusolverDn##L##E##evjBatched_bufferSize,                                     \
    int(Handle, int, int, int, const T*, int, const R*, int*, JacobiOptions, int))                 \
  X(syevj_batch, cusolverDn##L##E##evjBatched,                                                     \
    int(Handle, int, int, int, T*, int, R*, T*, int, int*, JacobiOptions, int))                    \
  X(potrf_batch, cusolverDn##L##potrfBatched, int(Handle, int, int, T**, int, int*, int))          \
  X(getrf_batch, cublas##L##getrfBatched, int(BlasHandle, int, T* const*, int, int*, int*, int))   \
  X(getrs_batch, cublas##L##getrsBatched,                                                          \
    int(BlasHandle, int, int, int, const T* const*, int, const int*, T* const*, int, int*, int))

#define NK_CUSOLVER_TYPES(EACH)                \
  EACH(float, float, S, orgqr, sy)             \
  EACH(double, double, D, orgqr, sy)           \
  EACH(std::complex<float>, float, C, ungqr, he)  \
  EACH(std::complex<double>, double, Z, ungqr, he)
// clang-format on

NK_CUSOLVER_CONSTANTS(NK_DECLARE_CONSTANT)

template <class T>
struct TypedApi {
  using Real = decltype(std::real(T{}));
  NK_CUSOLVER_TYPED_FUNCTIONS(NK_DECLARE_FUNCTION, T, Real, L, Q, E)
};

struct Api {
  NK_CUSOLVER_FUNCTIONS(NK_DECLARE_FUNCTION)
  std::tuple<TypedApi<float>, TypedApi<double>, TypedApi<std::complex<float>>,
             TypedApi<std::complex<double>>>
      typed;
};

// Opened on first use. Throws DeviceError with the remedy.
const Api& api();

// These throw MemoryError or DeviceError.
void check(int status, std::string_view action);
void check_blas(int status, std::string_view action);

}  // namespace nk::cuda::solver
