#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace nk {

// Another library's loops over LAPACK, which follow the protocol of NumPy's generalised ufuncs.
// They are called on any thread, and raise the floating-point flag "invalid" if a matrix fails.
struct LentLoops {
  struct Loop {
    // `extents` holds the count of matrices and then each named dimension. `strides`, in bytes,
    // holds each operand's step between matrices and then each operand's own axes. It changes
    // `operands`.
    void (*run)(std::byte** operands, const std::intptr_t* extents, const std::intptr_t* strides,
                void* context);
    void* context;
  };

  Loop float64;
  Loop complex128;
};

// By their names in numpy.linalg._umath_linalg.
using LentLapack = std::map<std::string, LentLoops>;

}  // namespace nk
