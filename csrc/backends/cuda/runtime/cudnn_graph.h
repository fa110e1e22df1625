#pragma once

#include <initializer_list>
#include <vector>

#include "backends/cuda/runtime/cudnn_engines.h"

namespace nk::cuda::dnn {

// Collects the operations of a graph. Its tensors have four axes, and dtypes are cuDNN's.
class GraphWriter {
 public:
  struct Tensor {
    Descriptor descriptor;
    Dims shape;
    Dims strides;
  };

  // These two take the ids 1, 2, and so on, in the order of the calls.
  Tensor operand(const Operand& x);
  Tensor host_number(int dtype);
  // A row-major value that is never stored.
  Tensor value(const Dims& shape, int dtype = kFloat32);

  // Each of these returns its result.
  Tensor map(int function, std::initializer_list<Tensor> inputs, Tensor result,
             int compute_dtype = kFloat32);
  // To a float32 value that is shaped as the first input.
  Tensor map(int function, std::initializer_list<Tensor> inputs);
  // Each element's index along an axis.
  Tensor positions(const Tensor& like, std::int64_t axis);
  Tensor multiply(const Tensor& a, const Tensor& b, Tensor result);
  // Along the axes in which the result is shorter.
  Tensor reduce(int reduction, const Tensor& x, Tensor result);
  // Swaps the last two axes, and casts.
  Tensor transpose(const Tensor& x, int dtype);

  Descriptor finish(Handle handle) const;

 private:
  Tensor value(const Dims& shape, const Dims& strides, int dtype);
  Tensor apply(Descriptor function, std::initializer_list<Tensor> inputs, Tensor result);

  std::vector<Descriptor> operations_;
  std::int64_t last_operand_id_ = 0;
  std::int64_t last_value_id_ = 1000;
};

}  // namespace nk::cuda::dnn
