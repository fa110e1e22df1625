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
  check.apart(!is_real());
  const Operand& output = check.outputs[0];
  const Operand& input = check.inputs[0];
  const Operand& whole = form == Form::to_real ? output : input;
  const Operand& spectrum = form == Form::to_real ? input : output;
  require(is_complex(spectrum.dtype) &&
              whole.dtype == (is_real() ? real_dtype(spectrum.dtype) : spectrum.dtype),
          "it cannot make ", output.dtype, " of ", input.dtype);
  require(axes >= 1 && axes <= std::ssize(whole.shape), "it cannot transform ", axes, " axes of ",
          whole);
  for (const std::int64_t length : lengths(output, input)) {
    require(length >= 2, "it cannot transform an axis of length ", length);
  }
  Dims shape = whole.shape;
  if (is_real()) shape.back() = shape.back() / 2 + 1;
  require_shape(spectrum, shape);
}

}  // namespace nk
