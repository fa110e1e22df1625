#pragma once

#include <string_view>

#include "core/array.h"
#include "core/kinds/fourier.h"
#include "ops/value.h"

namespace nk {

struct FourierOptions {
  Fourier::Form form = Fourier::Form::forward;
  Fourier::Divisor divisor = Fourier::Divisor::one;
  // Distinct. A real form halves the last of them.
  Dims axes;
  // Each axis's n, to which the input is cropped or padded with zeros.
  Dims lengths;
  // For the Hermitian transforms: a real form's complex operand is taken or given conjugated.
  bool conjugates = false;
  Out out;
};

// In single precision for floats no wider than that, and else in double.
Array fourier_transform(std::string_view op, const Array& x, const FourierOptions& options);

}  // namespace nk
