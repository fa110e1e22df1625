#pragma once

#include <cstddef>
#include <type_traits>

#include "backends/cuda/api/declare.h"

namespace nk::cuda {

using NvrtcProgram = struct OpaqueNvrtcProgram*;

// clang-format off
#define NK_NVRTC_FUNCTIONS(X)                                                                   \
  X(get_version, nvrtcVersion, int(int*, int*))                                                 \
  X(get_error_text, nvrtcGetErrorString, const char*(int))                                      \
  X(get_architecture_count, nvrtcGetNumSupportedArchs, int(int*))                               \
  X(get_architectures, nvrtcGetSupportedArchs, int(int*))                                       \
  X(create_program, nvrtcCreateProgram,                                                         \
    int(NvrtcProgram*, const char*, const char*, int, const char* const*, const char* const*))  \
  X(destroy_program, nvrtcDestroyProgram, int(NvrtcProgram*))                                   \
  X(compile, nvrtcCompileProgram, int(NvrtcProgram, int, const char* const*))                   \
  X(get_log_size, nvrtcGetProgramLogSize, int(NvrtcProgram, std::size_t*))                      \
  X(get_log, nvrtcGetProgramLog, int(NvrtcProgram, char*))                                      \
  X(get_code_size, nvrtcGetCUBINSize, int(NvrtcProgram, std::size_t*))                          \
  X(get_code, nvrtcGetCUBIN, int(NvrtcProgram, char*))

// What takes the place of the last two, for PTX.
#define NK_NVRTC_PTX_FUNCTIONS(X)                                                               \
  X(get_code_size, nvrtcGetPTXSize, int(NvrtcProgram, std::size_t*))                            \
  X(get_code, nvrtcGetPTX, int(NvrtcProgram, char*))
// clang-format on

struct Nvrtc {
  NK_NVRTC_FUNCTIONS(NK_DECLARE_FUNCTION)
};

// Needs no GPU. A driver loads no code from a compiler of a later major version than its own.
Nvrtc open_nvrtc(int newest_major, bool gives_ptx = false);

}  // namespace nk::cuda
