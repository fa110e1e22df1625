#include "core/kinds/fourier.h"

#include <cmath>

namespace nk {

Dims Fourier::lengths(const Operand& output, const Operand& input) const {
  const Dims& shape = form == Form::to_real ? output.shape : input.shape;
  return slice(shape, shape.size() - axes, shape.size());
}

double Fourier::factor(const Dims& lengths) const {
  const auto count = static_cast<double>(element_count(lengths));
  return divisor == Divisor::one ? 1 : 1 / (divisor == Divisor::root ? std::sqrt(count) : count);
}

std::string Fourier::name() const {
  return text(is_inverse() ? "i" : "", is_real() ? "r" : "", "fft", axes > 1 ? "n" : "");
}

double Fourier::arithmetic(ConstOperands operands) const {
  const auto count = element_count(lengths(operands.outputs[0], operands.inputs[0]));
  // Butterflies run at a fraction of a product's rate.
  return 20 * std::log2(static_cast<double>(count)) * operands.outputs[0].size();
}

void Fourier::verify(const Verifier& check) const {
  check.counts(1, 1, 0);
  require(false, "it needs complex numbers");
}

}  // namespace nk
