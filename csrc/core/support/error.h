#pragma once

#include <stdexcept>

#include "core/support/text.h"

namespace nk {

// Each class becomes the Python exception of the same name.
#define NK_ERROR_CLASS(Name, Base)                               \
  struct [[gnu::visibility("default")]] Name : Base {            \
    explicit Name(const std::string& message) : Base(message) {} \
  }

NK_ERROR_CLASS(Error, std::runtime_error);
NK_ERROR_CLASS(ValueError, Error);
NK_ERROR_CLASS(AxisError, ValueError);
NK_ERROR_CLASS(LinAlgError, ValueError);
NK_ERROR_CLASS(TypeError, Error);
NK_ERROR_CLASS(IndexError, Error);
NK_ERROR_CLASS(OverflowError, Error);
NK_ERROR_CLASS(MemoryError, Error);
NK_ERROR_CLASS(UnsupportedError, Error);
NK_ERROR_CLASS(DeviceError, Error);

#undef NK_ERROR_CLASS

// A message names the operation, the values and the rule:
// fail<ValueError>("matmul: shapes ", a, " and ", b, " differ in the summed axis").
template <class Kind, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Kind(text(parts...));
}

}  // namespace nk
