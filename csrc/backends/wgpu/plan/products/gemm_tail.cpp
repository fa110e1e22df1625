#include "backends/wgpu/plan/products/gemm_tail.h"

#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/program_text.h"

namespace nk::wgpu {

void Tail::transpose() {
  for (Views* views : {&outputs, &inputs}) {
    for (View& view : *views) view = transposed(view);
  }
}

void Tail::declare(Shader& shader, std::int64_t lanes) const {
  const Dims& shape = outputs[0].shape;
  Axes axes(shader, "finished", shape, shape[0] == 1 ? 1 : 0, shape.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) axes.write(text("out", i), outputs[i], lanes);
  Views parameters(1);
  parameters[0].dtype = sums;
  std::string members;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    axes.read(text("in", i), inputs[i], lanes);
    parameters.push_back(inputs[i]);
    members += text("x", i, ": array<", bits_type(inputs[i].dtype), ", ", lanes, ">,");
  }
  declare_program(shader, "tail", program, parameters);
  shader.include("products/gemm_tail.wgsl", {{"T", wgsl_type(sums)},
                                             {"dtype", text(sums)},
                                             {"members", members},
                                             {"inputs", text(inputs.size())},
                                             {"outputs", text(outputs.size())},
                                             {"lanes", digits(lanes)}});
}

void Tail::declare_for_tiles(Shader& shader, std::int64_t quads) const {
  const std::int64_t lanes = outputs[0].shape.back() % 4 == 0 ? 4 : 1;
  declare(shader, lanes);
  shader.include("products/gemm_tile_tail.wgsl",
                 {{"quads", digits(quads)}, {"lanes", digits(lanes)}});
}

}  // namespace nk::wgpu
