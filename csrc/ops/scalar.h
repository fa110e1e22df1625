#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <string>

#include "core/dtype.h"
#include "graph/scalar_source.h"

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

  template <std::floating_point T>
  Scalar(std::complex<T> value)  // NOLINT(google-explicit-constructor)
      : real_(value.real()), imag_(value.imag()), dtype_(DType::complex128) {}

  // The same value, promoting as an array of `dtype` does. `dtype` holds it exactly.
  Scalar with_dtype(DType dtype) const;

  DType dtype() const { return dtype_; }
  bool is_weak() const { return weak_; }

  double real() const { return looked_at().real_; }
  double imag() const { return looked_at().imag_; }
  // For an integer or a bool.
  Whole whole() const { return looked_at().whole_; }

  friend std::string to_text(const Scalar& scalar);

  // Internal from here on.

  // An integer that no 64-bit dtype holds. whole() is exact below kHugest, and stops there.
  static Scalar huge_integer(double nearest, std::uint64_t low_bits);
  static constexpr double kHugest = 0x1p100;

  // The same value, standing for a symbol of the trace being recorded. Kernels are then given the
  // symbol, while each method below that looks at the value ties the trace to it. A complex
  // number's parts must be the next two symbols.
  Scalar with_symbol(std::uint32_t symbol) const;
  bool is_symbolic() const;
  std::uint32_t symbol() const { return symbol_; }
  // The value without the tie, for following what a symbol is worth during the trace.
  Scalar without_symbol() const;

  // Of a complex number, without looking at it.
  Scalar real_part() const { return part(real_, 1); }
  Scalar imag_part() const { return part(imag_, 2); }

  // -1 below the range of the integer `dtype`, 1 above it, else 0. For an integer.
  int side_of_range(DType dtype) const;
  // The value cast to `dtype` as a kernel would, then widened to the compute dtype.
  ScalarBits bits(DType dtype) const;
  // The same for a launch, which takes a symbol without looking at it.
  graph::ScalarSource source(DType dtype) const;

 private:
  template <class T>
  T cast() const;
  const Scalar& looked_at() const {
    if (trace_ != 0) pin();
    return *this;
  }
  void pin() const;
  Scalar part(double value, std::uint32_t symbols_on) const;

  Whole whole_ = 0;
  double real_;
  double imag_ = 0;
  DType dtype_;
  bool weak_ = true;
  std::uint32_t symbol_ = 0;
  // The serial number of the symbol's trace, or 0. Once that has ended, this is a plain number.
  std::uint64_t trace_ = 0;
};

}  // namespace nk
