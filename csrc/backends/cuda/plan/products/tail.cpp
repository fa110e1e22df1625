#include "backends/cuda/plan/products/tail.h"

#include "backends/cuda/plan/blend.h"
#include "backends/gpu/few_rows.h"

namespace nk::cuda {
namespace {

bool has_packed_quads(const View& view, std::size_t axis) {
  return view.shape[axis] % 4 == 0 && access_along(view, axis, 4) == Access::packed;
}

}  // namespace

Tail Tail::of(const Gemm& gemm, const View& output, const std::optional<View>& bias) {
  View sums = output;
  sums.dtype = compute_dtype(output.dtype);
  Views inputs{sums};
  Program program = epilogue_program(output, inputs, bias, gemm.activation, gemm.accumulate);
  return {std::move(program), {output}, {inputs.begin() + 1, inputs.end()}};
}

Tail Tail::storing(const View& output) {
  return {cast_program(output.dtype, output.dtype), {output}};
}

void Tail::add_map(Plan& plan, const View& sums) const {
  Views all{sums};
  all.insert(all.end(), inputs.begin(), inputs.end());
  plan.add(Map{program}, outputs, all);
}

KernelBuilder TailedProduct::start_kernel(std::string name, std::int64_t chunk) const {
  Views operands = tail.outputs;
  // The sums lie in no memory, but keep their place among the tail's inputs.
  operands.push_back(a);
  operands.back().dtype = compute_dtype(a.dtype);
  operands.insert(operands.end(), tail.inputs.begin(), tail.inputs.end());
  operands.insert(operands.end(), {a, b});
  if (quantization) operands.insert(operands.end(), {quantization->scale, quantization->zero});

  KernelBuilder kernel(std::move(name), operands, tail.outputs[0].size() * ceil_div(k(), chunk));
  kernel.define_operands(tail.outputs.size(), std::vector(operands.size(), Access::strided));
  kernel.define_program("tail", tail.program);
  kernel.define("tail_outputs", tail.outputs.size());
  kernel.define("element", a.dtype);
  kernel.define("real", compute_dtype(a.dtype));
  kernel.define("weight", b.dtype);
  kernel.define("zero", quantization ? quantization->zero.dtype : a.dtype);
  kernel.define("along_depth", gpu::lies_along_depth(b));
  kernel.define("per_depth", quantization && quantization->per_depth());
  kernel.define("packed_parameters", quantization && has_packed_quads(quantization->scale, 1) &&
                                         has_packed_quads(quantization->zero, 1));
  kernel.define("packed_a", has_packed_quads(a, 2));
  kernel.define("packed_b", has_packed_quads(b, gpu::lies_along_depth(b) ? 1 : 2));
  for (const std::int64_t value : {m(), n(), k(), chunk}) kernel.push(value);
  kernel.push_strides(1);
  kernel.push_strides(2);
  return kernel;
}

void TailedProduct::add_kernel(Plan& plan, std::int64_t splits,
                               const std::function<KernelCall(const TailedProduct&)>& make) const {
  if (splits == 1) {
    plan.steps.push_back({make(*this)});
    return;
  }
  const DType real = compute_dtype(a.dtype);
  const View partials = plan.add_scratch(real, {splits, m(), n()});
  plan.steps.push_back({make({a, b, quantization, Tail::storing(narrowed(partials, 0, 0, 1))})});
  const View sums = plan.add_scratch(real, {1, m(), n()});
  const Dims& strides = partials.strides;
  plan.add(Reduce{Reduction::sum, cast_program(real, real), cast_program(real, real)}, {sums},
           {reshaped(partials, {1, m(), n(), splits}, {0, strides[1], strides[2], strides[0]})});
  tail.add_map(plan, sums);
}

}  // namespace nk::cuda
