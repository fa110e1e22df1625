#include "core/kinds/gemm.h"

namespace nk {
namespace {

// Gives the plain product that a product with an int8 b stands for.
Verifier dequantized_product(Verifier check) {
  check.counts(4, 5, 2);
  const Operand zero = check.inputs.back();
  const Operand scale = check.inputs[check.inputs.size() - 2];
  const DType dtype = check.outputs[0].dtype;
  require(is_float(dtype) && scale.dtype == compute_dtype(dtype) &&
              (zero.dtype == scale.dtype || zero.dtype == DType::int32),
          "int8 with a ", scale.dtype, " scale and a ", zero.dtype, " zero point cannot give ",
          dtype);
  Operand& b = check.inputs[1];
  require(b.shape.size() == 2, "int8 weights must be one matrix");
  require_shape(scale, b.shape);
  require_shape(zero, b.shape);
  const auto vary_along = [&](std::size_t axis) {
    return b.shape[axis] > 1 && (scale.strides[axis] != 0 || zero.strides[axis] != 0);
  };
  require(!vary_along(0) || !vary_along(1), "the scale and zero point vary along both axes");
  b.dtype = dtype;
  check.inputs.resize(check.inputs.size() - 2);
  return check;
}

}  // namespace

void Gemm::verify(const Verifier& check) const {
  if (check.inputs.size() > 3 && check.inputs[1].dtype == DType::int8) {
    return verify(dequantized_product(check));
  }
  check.counts(2, 3, 2);
  const DType dtype = check.one_dtype();
  const bool is_plain = check.inputs.size() == 2 && activation == Activation::none;
  require(is_float(dtype) || (is_plain && (dtype == DType::int32 || dtype == DType::int64)),
          "it cannot multiply ", dtype);
  const Dims& shape = check.outputs[0].shape;
  require(shape.size() >= 2 && !check.inputs[0].shape.empty(), "it needs matrices");
  Dims a = shape;
  Dims b = shape;
  a.back() = b[b.size() - 2] = check.inputs[0].shape.back();
  require_shape(check.inputs[0], a);
  require_shape(check.inputs[1], b);
  if (check.inputs.size() == 3) require_shape(check.inputs[2], shape);
  check.apart(false);
}

}  // namespace nk
