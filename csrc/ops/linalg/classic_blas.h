#pragma once

#include <concepts>
#include <cstdint>

#include "core/array.h"
#include "core/support/error.h"

// BLAS with pointers, counts, increments and leading dimensions, on row-major matrices. As in
// classic BLAS, a vector with a negative increment starts from its far end. A function that returns
// a number waits for it; the others only queue their work on a GPU.

namespace nk::blas {

// The address of a T on some device. It owns nothing, and nothing checks what it can reach.
template <std::floating_point T>
struct Pointer {
  Device device;
  Buffer buffer;

  // NOLINTNEXTLINE(google-explicit-constructor)
  Pointer(const T* address, Device owner = kCpu) : device(owner), buffer{const_cast<T*>(address)} {
    if (owner.kind == DeviceKind::wgpu)
      fail<ValueError>("wgpu memory has no address; use an Array");
  }
  // The first element of an array, such as one from `empty` or `empty_unpooled`.
  Pointer(const Array& array)  // NOLINT(google-explicit-constructor)
      : device(array.device()), buffer(array.buffer()) {
    if (array.dtype() != kDTypeOf<T>) {
      fail<TypeError>("a pointer to ", kDTypeOf<T>, " cannot point to ", array.dtype());
    }
  }

  Pointer operator+(std::int64_t elements) const {
    Pointer moved = *this;
    moved.buffer.offset += elements * itemsize(kDTypeOf<T>);
    return moved;
  }
};

// For float and double: Classic<float>::axpy(n, 2, x, 1, y, 1).
template <std::floating_point T>
struct Classic {
  using Int = std::int64_t;

  // c (m, n) = alpha * op(a) (m, k) * op(b) (k, n) + beta * c
  static void gemm(bool trans_a, bool trans_b, Int m, Int n, Int k, T alpha, Pointer<T> a, Int lda,
                   Pointer<T> b, Int ldb, T beta, Pointer<T> c, Int ldc);
  // y = alpha * op(a) * x + beta * y, where `a` is stored as (m, n)
  static void gemv(bool trans, Int m, Int n, T alpha, Pointer<T> a, Int lda, Pointer<T> x, Int incx,
                   T beta, Pointer<T> y, Int incy);

  static T dot(Int n, Pointer<T> x, Int incx, Pointer<T> y, Int incy);
  static T asum(Int n, Pointer<T> x, Int incx);
  static T nrm2(Int n, Pointer<T> x, Int incx);
  // Positions count from 0.
  static Int max_idx(Int n, Pointer<T> x, Int incx);
  static Int iamax(Int n, Pointer<T> x, Int incx);

  static void axpy(Int n, T alpha, Pointer<T> x, Int incx, Pointer<T> y, Int incy);
  static void scal(Int n, T alpha, Pointer<T> x, Int incx);
  static void copy(Int n, Pointer<T> x, Int incx, Pointer<T> y, Int incy);
};

extern template struct Classic<float>;
extern template struct Classic<double>;

}  // namespace nk::blas
