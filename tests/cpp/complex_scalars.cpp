// A std::complex is a weak scalar, as Python's complex is.

#include <complex>
#include <cstdio>

#include "ops/numkern.h"

int main() try {
  using nk::ScalarOp;
  const nk::Array x = nk::full({1}, 3, nk::DType::float32, nk::kCpu);
  const nk::Array z = nk::apply(ScalarOp::add, x, std::complex<double>(0, 4));
  const nk::Array root = nk::apply(ScalarOp::sqrt, nk::conj(z));
  const nk::Array length = nk::apply(ScalarOp::abs, z);
  if (root.dtype() == nk::DType::complex64 && *length.data<float>() == 5 &&
      *root.data<std::complex<float>>() == std::complex<float>(2, -1)) {
    return 0;
  }
  std::puts("failed: the root of 3 - 4i is not 2 - i, or its length not 5");
  return 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
