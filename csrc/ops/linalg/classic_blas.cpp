#include "ops/linalg/classic_blas.h"

#include "ops/arrays/copies.h"
#include "ops/linalg/blas.h"
#include "ops/lowering/shapes.h"

namespace nk::blas {
namespace {

using Int = std::int64_t;

template <class T>
Array vector_at(std::string_view op, Pointer<T> x, Int count, Int increment) {
  check_shape(op, {count}, kDTypeOf<T>);
  const Pointer<T> first = increment < 0 && count > 0 ? x + (1 - count) * increment : x;
  return {x.device, kDTypeOf<T>, {count}, {increment}, first.buffer};
}

// The matrix that is (rows, columns) once `transposed` has been applied, as it is stored.
template <class T>
Array matrix_at(std::string_view op, Pointer<T> a, Int rows, Int columns, Int leading,
                bool transposed = false) {
  if (transposed) std::swap(rows, columns);
  check_shape(op, {rows, columns}, kDTypeOf<T>);
  if (leading < columns) {
    fail<ValueError>(op, ": the leading dimension ", leading, " is less than a row of ", columns);
  }
  return {a.device, kDTypeOf<T>, {rows, columns}, {leading, 1}, a.buffer};
}

template <class T>
T read(const Array& result) {
  return *to_device(result, kCpu).data<T>();
}

}  // namespace

template <std::floating_point T>
void Classic<T>::gemm(bool trans_a, bool trans_b, Int m, Int n, Int k, T alpha, Pointer<T> a,
                      Int lda, Pointer<T> b, Int ldb, T beta, Pointer<T> c, Int ldc) {
  blas::gemm(matrix_at("gemm", a, m, k, lda, trans_a), matrix_at("gemm", b, k, n, ldb, trans_b),
             {alpha, beta}, trans_a, trans_b, matrix_at("gemm", c, m, n, ldc));
}

template <std::floating_point T>
void Classic<T>::gemv(bool trans, Int m, Int n, T alpha, Pointer<T> a, Int lda, Pointer<T> x,
                      Int incx, T beta, Pointer<T> y, Int incy) {
  blas::gemv(matrix_at("gemv", a, m, n, lda), vector_at("gemv", x, trans ? m : n, incx),
             {alpha, beta}, trans, vector_at("gemv", y, trans ? n : m, incy));
}

template <std::floating_point T>
T Classic<T>::dot(Int n, Pointer<T> x, Int incx, Pointer<T> y, Int incy) {
  return read<T>(blas::dot(vector_at("dot", x, n, incx), vector_at("dot", y, n, incy)));
}

template <std::floating_point T>
T Classic<T>::asum(Int n, Pointer<T> x, Int incx) {
  return read<T>(blas::asum(vector_at("asum", x, n, incx)));
}

template <std::floating_point T>
T Classic<T>::nrm2(Int n, Pointer<T> x, Int incx) {
  return read<T>(blas::nrm2(vector_at("nrm2", x, n, incx)));
}

template <std::floating_point T>
Int Classic<T>::max_idx(Int n, Pointer<T> x, Int incx) {
  return read<Int>(blas::max_idx(vector_at("max_idx", x, n, incx)));
}

template <std::floating_point T>
Int Classic<T>::iamax(Int n, Pointer<T> x, Int incx) {
  return read<Int>(blas::iamax(vector_at("iamax", x, n, incx)));
}

template <std::floating_point T>
void Classic<T>::axpy(Int n, T alpha, Pointer<T> x, Int incx, Pointer<T> y, Int incy) {
  blas::axpy(alpha, vector_at("axpy", x, n, incx), vector_at("axpy", y, n, incy));
}

template <std::floating_point T>
void Classic<T>::scal(Int n, T alpha, Pointer<T> x, Int incx) {
  blas::scal(alpha, vector_at("scal", x, n, incx));
}

template <std::floating_point T>
void Classic<T>::copy(Int n, Pointer<T> x, Int incx, Pointer<T> y, Int incy) {
  blas::copy(vector_at("copy", x, n, incx), vector_at("copy", y, n, incy));
}

template struct Classic<float>;
template struct Classic<double>;

}  // namespace nk::blas
