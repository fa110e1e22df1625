#pragma once

#include <complex>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "backends/cuda/api/declare.h"
#include "backends/cuda/api/driver.h"

namespace nk::cuda::fft {

using Handle = int;
using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

#define NK_CUFFT_CONSTANTS(X)                         \
  X(kAllocationFailed, CUFFT_ALLOC_FAILED, 2)         \
  X(kInvalidSize, CUFFT_INVALID_SIZE, 8)              \
  X(kNotSupported, CUFFT_NOT_SUPPORTED, 16)           \
  X(kMissingDependency, CUFFT_MISSING_DEPENDENCY, 17) \
  X(kForward, CUFFT_FORWARD, -1)                      \
  X(kInverse, CUFFT_INVERSE, 1)                       \
  X(kComplex64, CUFFT_C2C, 0x29)                      \
  X(kFromFloat32, CUFFT_R2C, 0x2a)                    \
  X(kToFloat32, CUFFT_C2R, 0x2c)                      \
  X(kComplex128, CUFFT_Z2Z, 0x69)                     \
  X(kFromFloat64, CUFFT_D2Z, 0x6a)                    \
  X(kToFloat64, CUFFT_Z2D, 0x6c)

// clang-format off
#define NK_CUFFT_FUNCTIONS(X)                                                                   \
  X(create, cufftCreate, int(fft::Handle*))                                                     \
  X(destroy, cufftDestroy, int(fft::Handle))                                                    \
  X(set_auto_allocation, cufftSetAutoAllocation, int(fft::Handle, int))                         \
  X(make_plan, cufftMakePlanMany64,                                                             \
    int(fft::Handle, int, long long*, long long*, long long, long long, long long*, long long,  \
        long long, int, long long, std::size_t*))                                               \
  X(set_workspace, cufftSetWorkArea, int(fft::Handle, void*))                                   \
  X(set_stream, cufftSetStream, int(fft::Handle, StreamHandle))                                 \
  X(complex64, cufftExecC2C, int(fft::Handle, fft::Complex64*, fft::Complex64*, int))           \
  X(from_float32, cufftExecR2C, int(fft::Handle, float*, fft::Complex64*))                      \
  X(to_float32, cufftExecC2R, int(fft::Handle, fft::Complex64*, float*))                        \
  X(complex128, cufftExecZ2Z, int(fft::Handle, fft::Complex128*, fft::Complex128*, int))        \
  X(from_float64, cufftExecD2Z, int(fft::Handle, double*, fft::Complex128*))                    \
  X(to_float64, cufftExecZ2D, int(fft::Handle, fft::Complex128*, double*))
// clang-format on

NK_CUFFT_CONSTANTS(NK_DECLARE_CONSTANT)

struct Api {
  NK_CUFFT_FUNCTIONS(NK_DECLARE_FUNCTION)
};

// Opened on first use. Throws DeviceError with the remedy.
const Api& api();

// Throws MemoryError, UnsupportedError or DeviceError.
void check(int status, std::string_view action);

}  // namespace nk::cuda::fft
