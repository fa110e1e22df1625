#pragma once

#include <cstdint>
#include <cstring>

// Internal: installed only because public classes name it.

namespace nk {

// A run-time scalar: its bytes in the dtype that the kernel expects, then zeros.
struct ScalarBits {
  std::uint64_t bits = 0;

  template <class T>
  static ScalarBits of(T value) {
    ScalarBits scalar;
    std::memcpy(&scalar.bits, &value, sizeof value);
    return scalar;
  }
  template <class T>
  T as() const {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
};

}  // namespace nk
