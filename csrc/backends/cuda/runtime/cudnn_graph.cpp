#include "backends/cuda/runtime/cudnn_graph.h"

namespace nk::cuda::dnn {
namespace {

Descriptor describe_function(int function, int compute_dtype) {
  return Descriptor(kFunction)
      .set(kFunctionMode, kAsFunction, function)
      .set(kFunctionComputeType, kAsDataType, compute_dtype);
}

}  // namespace

GraphWriter::Tensor GraphWriter::operand(const Operand& x) {
  Descriptor tensor =
      describe_tensor(library_dtype(x.dtype), x.shape, x.strides, ++last_operand_id_, kVectorBytes);
  return {tensor.finalize(), x.shape, x.strides};
}

GraphWriter::Tensor GraphWriter::host_number(int dtype) {
  const Dims ones(4, 1);
  Descriptor tensor = describe_tensor(dtype, ones, ones, ++last_operand_id_, sizeof(float));
  return {tensor.set(kTensorIsOnHost, kAsBool, true).finalize(), ones, ones};
}

GraphWriter::Tensor GraphWriter::value(const Dims& shape, int dtype) {
  return value(shape, {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1}, dtype);
}

GraphWriter::Tensor GraphWriter::value(const Dims& shape, const Dims& strides, int dtype) {
  Descriptor tensor = describe_tensor(dtype, shape, strides, ++last_value_id_, kVectorBytes);
  return {tensor.set(kTensorIsVirtual, kAsBool, true).finalize(), shape, strides};
}

GraphWriter::Tensor GraphWriter::apply(Descriptor function, std::initializer_list<Tensor> inputs,
                                       Tensor result) {
  constexpr std::array kInputs{kMapFirst, kMapSecond, kMapThird};
  Descriptor operation(kMap);
  operation.set(kMapFunction, function.finalize()).set(kMapResult, result.descriptor);
  std::size_t place = 0;
  for (const Tensor& input : inputs) operation.set(kInputs.at(place++), input.descriptor);
  operations_.push_back(operation.finalize());
  return result;
}

GraphWriter::Tensor GraphWriter::map(int function, std::initializer_list<Tensor> inputs,
                                     Tensor result, int compute_dtype) {
  return apply(describe_function(function, compute_dtype), inputs, std::move(result));
}

GraphWriter::Tensor GraphWriter::map(int function, std::initializer_list<Tensor> inputs) {
  return map(function, inputs, value(inputs.begin()->shape));
}

GraphWriter::Tensor GraphWriter::positions(const Tensor& like, std::int64_t axis) {
  return apply(describe_function(kPosition, kFloat32).set(kFunctionAxis, kAsInt64, axis), {like},
               value(like.shape, kInt32));
}

GraphWriter::Tensor GraphWriter::multiply(const Tensor& a, const Tensor& b, Tensor result) {
  Descriptor how(kProductOptions);
  how.set(kProductComputeType, kAsDataType, kFloat32).finalize();
  operations_.push_back(Descriptor(kProduct)
                            .set(kProductA, a.descriptor)
                            .set(kProductB, b.descriptor)
                            .set(kProductResult, result.descriptor)
                            .set(kProductHow, how)
                            .finalize());
  return result;
}

GraphWriter::Tensor GraphWriter::reduce(int reduction, const Tensor& x, Tensor result) {
  Descriptor how(kReductionOptions);
  how.set(kReductionComputeType, kAsDataType, kFloat32)
      .set(kReductionOperator, kAsReduction, reduction)
      .finalize();
  operations_.push_back(Descriptor(kReduction)
                            .set(kReductionHow, how)
                            .set(kReductionInput, x.descriptor)
                            .set(kReductionResult, result.descriptor)
                            .finalize());
  return result;
}

GraphWriter::Tensor GraphWriter::transpose(const Tensor& x, int dtype) {
  const auto swapped = [](const Dims& of) { return Dims{of[0], of[1], of[3], of[2]}; };
  Tensor result = value(swapped(x.shape), swapped(x.strides), dtype);
  operations_.push_back(Descriptor(kReshape)
                            .set(kReshapeInput, x.descriptor)
                            .set(kReshapeResult, result.descriptor)
                            .finalize());
  return result;
}

Descriptor GraphWriter::finish(Handle handle) const {
  return Descriptor(kGraph)
      .set(kGraphOperations, operations_)
      .set(kGraphHandle, kAsHandle, handle)
      .finalize();
}

}  // namespace nk::cuda::dnn
