// The pointer form of BLAS, on every device, against plain loops.

#include "ops/linalg/classic_blas.h"

#include <cmath>
#include <cstdio>
#include <random>
#include <source_location>
#include <vector>

#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/devices.h"

namespace {

using Blas = nk::blas::Classic<float>;
using Pointer = nk::blas::Pointer<float>;
using Floats = std::vector<float>;

int failures = 0;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  ++failures;
  std::printf("failed at line %u\n", static_cast<unsigned>(where.line()));
}

bool is_near(double got, double expected) { return std::abs(got - expected) <= 1e-5; }

Floats random_floats(std::size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  Floats values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(engine);
  return values;
}

// In memory from outside the pool.
nk::Array upload(Floats values, nk::Device device) {
  const nk::Dims shape{static_cast<std::int64_t>(values.size())};
  nk::Array raw = nk::empty_unpooled(shape, nk::DType::float32, device);
  nk::assign(raw,
             nk::to_device({nk::kCpu, nk::DType::float32, shape, {1}, {values.data()}}, device));
  return raw;
}

bool holds(const nk::Array& array, const Floats& expected) {
  const nk::Array host = nk::to_device(array, nk::kCpu);
  return std::equal(expected.begin(), expected.end(), host.data<float>(), is_near);
}

void test_vectors(nk::Device device) {
  constexpr int kCount = 9;
  const Floats x = random_floats(30, 1);
  Floats y = random_floats(30, 2);
  const nk::Array x_memory = upload(x, device);
  const nk::Array y_memory = upload(y, device);
  // x starts at its second element with increment 2; y runs backwards with increment -3.
  const Pointer px = Pointer(x_memory) + 1;
  const auto x_at = [&](int i) { return x[1 + 2 * i]; };
  const auto y_at = [&](int i) -> float& { return y[3 * (kCount - 1 - i)]; };

  double dot = 0;
  double magnitudes = 0;
  double squares = 0;
  int largest = 0;
  int largest_magnitude = 0;
  for (int i = 0; i < kCount; ++i) {
    dot += x_at(i) * y_at(i);
    magnitudes += std::abs(x_at(i));
    squares += x_at(i) * x_at(i);
    if (x_at(i) > x_at(largest)) largest = i;
    if (std::abs(x_at(i)) > std::abs(x_at(largest_magnitude))) largest_magnitude = i;
  }
  expect(is_near(Blas::dot(kCount, px, 2, y_memory, -3), dot));
  expect(is_near(Blas::asum(kCount, px, 2), magnitudes));
  expect(is_near(Blas::nrm2(kCount, px, 2), std::sqrt(squares)));
  expect(Blas::max_idx(kCount, px, 2) == largest);
  expect(Blas::iamax(kCount, px, 2) == largest_magnitude);

  Blas::axpy(kCount, 0.5F, px, 2, y_memory, -3);
  Blas::scal(kCount, -2, y_memory, 3);
  for (int i = 0; i < kCount; ++i) y_at(i) = -2 * (y_at(i) + 0.5F * x_at(i));
  expect(holds(y_memory, y));
  Blas::copy(kCount, px, 2, y_memory, -3);
  for (int i = 0; i < kCount; ++i) y_at(i) = x_at(i);
  expect(holds(y_memory, y));
}

void test_matrices(nk::Device device, bool trans_a, bool trans_b) {
  constexpr int kM = 3;
  constexpr int kN = 4;
  constexpr int kK = 5;
  constexpr int kLeading = 7;
  const Floats a = random_floats(35, 3);
  const Floats b = random_floats(35, 4);
  Floats c = random_floats(35, 5);
  const nk::Array a_memory = upload(a, device);
  const nk::Array b_memory = upload(b, device);
  const nk::Array c_memory = upload(c, device);
  const auto at = [](const Floats& matrix, bool transposed, int row, int column) {
    return transposed ? matrix[column * kLeading + row] : matrix[row * kLeading + column];
  };

  Blas::gemm(trans_a, trans_b, kM, kN, kK, 2, a_memory, kLeading, b_memory, kLeading, -1, c_memory,
             kLeading);
  // The same first column again, as a matrix-vector product into the padding of c.
  Blas::gemv(trans_a, trans_a ? kK : kM, trans_a ? kM : kK, 1, a_memory, kLeading, b_memory,
             trans_b ? 1 : kLeading, 0, Pointer(c_memory) + kN, kLeading);
  for (int i = 0; i < kM; ++i) {
    for (int j = 0; j < kN; ++j) {
      float sum = 0;
      for (int k = 0; k < kK; ++k) sum += at(a, trans_a, i, k) * at(b, trans_b, k, j);
      c[i * kLeading + j] = 2 * sum - c[i * kLeading + j];
      if (j == 0) c[i * kLeading + kN] = sum;
    }
  }
  expect(holds(c_memory, c));
}

void test_host_pointers() {
  Floats x{3, 4, 0, 0};
  expect(is_near(Blas::nrm2(2, x.data(), 1), 5));
  bool refused = false;
  try {
    Blas::gemv(false, 1, 2, 1, x.data(), 1, x.data(), 1, 0, x.data() + 2, 1);
  } catch (const nk::ValueError&) {
    refused = true;
  }
  expect(refused && x[2] == 0);
}

}  // namespace

int main() try {
  test_host_pointers();
  for (const nk::Device device : nk::devices()) {
    std::printf("%s\n", to_text(device).c_str());
    test_vectors(device);
    for (const int transposes : {0, 1, 2, 3})
      test_matrices(device, (transposes & 1) != 0, (transposes & 2) != 0);
    expect(nk::memory_stats(device).in_use == 0);
  }
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
