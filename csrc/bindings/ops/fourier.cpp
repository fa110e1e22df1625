#include "ops/math/fourier.h"

#include "bindings/calls/call.h"

namespace nk::python {
namespace {

py::object transform_along(Call& call) {
  using enum Fourier::Form;
  using enum Fourier::Divisor;
  const std::string op = py::str(call["name"].object);
  const Array x = call.array("x");
  const FourierOptions options{
      call["form"].choice<Fourier::Form>({{"forward", forward},
                                          {"inverse", inverse},
                                          {"from_real", from_real},
                                          {"to_real", to_real}}),
      call["divisor"].choice<Fourier::Divisor>({{"one", one}, {"root", root}, {"count", count}}),
      call["axes"].dims(),
      call["lengths"].dims(),
      call["conjugates"].flag(),
      call.out()};
  // Padding can make much of little.
  if (!options.lengths.empty() && std::ranges::max(options.lengths) > x.size()) {
    call.expect_long_work();
  }
  return call.compute_array([&] { return fourier_transform(op, x, options); });
}

}  // namespace

void bind_fourier(const py::module_& scope) {
  define(
      scope, "fourier(name, x, form, divisor, axes, lengths, /, *, conjugates=False, out=None)",
      "The discrete Fourier transform of x, cropped or padded to these lengths along these axes.",
      transform_along);
}

}  // namespace nk::python
