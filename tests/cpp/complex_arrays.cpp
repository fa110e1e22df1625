// Complex arrays through the installed interface, on every device, against std::complex.

#include <array>
#include <complex>
#include <cstdio>

#include "ops/numkern.h"

namespace {

using Number = std::complex<float>;

template <class T>
T only_element(const nk::Array& x) {
  return *nk::to_device(x, nk::kCpu).data<T>();
}

bool works_on(nk::Device device) {
  std::array<Number, 4> values{{{1, 2}, {3, -1}, {0, 1}, {3, 2}}};
  const nk::Array host(nk::kCpu, nk::kDTypeOf<Number>, {2, 2}, {2, 1}, {values.data()});
  const nk::Array z = nk::to_device(host, device);
  const auto [a, b, c, d] = values;
  const nk::Array square = nk::to_device(nk::matmul(z, z), nk::kCpu);
  return square.data<Number>()[1] == a * b + b * d && square.data<Number>()[2] == c * a + d * c &&
         only_element<Number>(nk::sum(z)) == a + b + c + d &&
         only_element<Number>(nk::prod(z)) == a * b * c * d &&
         only_element<Number>(nk::max(z)) == d &&
         only_element<float>(nk::sum(nk::imag_part(z))) == 4 &&
         only_element<float>(nk::sum(nk::real_part(z))) == 7 &&
         nk::as_real(z).shape() == nk::Dims{2, 2, 2};
}

}  // namespace

int main() try {
  int failures = 0;
  for (const nk::Device device : nk::devices()) {
    const bool works = works_on(device);
    std::printf("%s: %s\n", to_text(device).c_str(), works ? "right" : "wrong");
    failures += works ? 0 : 1;
  }
  return failures;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
