#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "core/dtype.h"
#include "core/program.h"

namespace nk {

// A number on the host, which goes with arrays on any device. A weak one, like Python's, takes the
// dtype of the arrays beside it if their kind can hold it.
class Scalar {
 public:
  // Holds both int64 and uint64.
  __extension__ using Whole = __int128;

  template <std::integral T>
  Scalar(T value)  // NOLINT(google-explicit-constructor)
      : whole_(value),
        real_(static_cast<double>(value)),
        dtype_(std::same_as<T, bool> ? DType::bool_ : DType::int64) {}
  Scalar(double value)
      : real_(value), dtype_(DType::float64) {}  // NOLINT(google-explicit-constructor)

  // An integer that no 64-bit dtype holds.
  static Scalar huge_integer(double nearest);
  // The same value, promoting as an array of `dtype` does. `dtype` holds it exactly.
  Scalar with_dtype(DType dtype) const;

  DType dtype() const { return dtype_; }
  bool is_weak() const { return weak_; }
  double real() const { return real_; }
  // For an integer or a bool.
  Whole whole() const { return whole_; }

  // -1 below the range of the integer `dtype`, 1 above it, else 0. For an integer.
  int side_of_range(DType dtype) const;
  // The value cast to `dtype` as a kernel would, then widened to the compute dtype.
  ScalarBits bits(DType dtype) const;

  friend std::string to_text(const Scalar& scalar);

 private:
  template <class T>
  T cast() const;

  Whole whole_ = 0;
  double real_;
  DType dtype_;
  bool weak_ = true;
};

}  // namespace nk
