#include "backends/gpu/indirect_map.h"

#include <algorithm>

#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/program_text.h"

namespace nk::wgpu {
namespace {

// Declares `read_lanes_in<input>`, for an input that has several operands.
void declare_sources(Shader& shader, Axes& axes, const IndirectMap& map,
                     const IndirectMap::Group& group, std::span<const View> inputs,
                     std::span<const View> extended, std::int64_t lanes) {
  const auto name_of = [&](std::size_t i) {
    return text("in", map.sources[group.first].input, i == 0 ? "" : text("_", i));
  };
  for (std::size_t i = 0; i < group.count; ++i) {
    const std::size_t source = group.first + i;
    const View& view = inputs[source];
    const Dims& origin = map.sources[source].origin;
    const std::string name = name_of(i);
    axes.locate(name, extended[source]);
    shader.read(name, extended[source]);
    const bool is_table = group.is_gathered && i == 0;
    if (is_table) {
      shader.parameter(name + "_extent", view.shape.back());
      shader.parameter(name + "_stride", view.strides.back());
    }
    // The last piece serves all that the others do not.
    const bool is_bounded = !group.is_gathered && i + 1 < group.count;
    for (std::size_t axis = 0; is_bounded && axis < origin.size(); ++axis) {
      shader.parameter(text(name, "_origin", axis), origin[axis]);
      shader.parameter(text(name, "_extent", axis), view.shape[axis]);
    }
    shader.include("maps/source.wgsl",
                   {{"name", name},
                    {"next", name_of(i + 1)},
                    {"Bits", bits_type(view.dtype)},
                    {"table", digits(is_table)},
                    {"wide", digits(is_table && inputs[source + 1].dtype == DType::int64)},
                    {"bounded", digits(is_bounded)},
                    {"rank", text(origin.size())},
                    {"first", digits(i == 0)},
                    {"lanes", digits(lanes)}});
  }
}

}  // namespace

void add_steps(Plan& plan, const IndirectMap& map, const Views& operands) {
  const Dims& shape = operands[0].shape;
  const std::int64_t count = element_count(shape);
  const std::size_t output_count = map.program.outputs.size();
  std::int64_t lanes =
      count < kSmallWork ? 1 : std::min(vector_lanes(operands), gpu::kMostIndirectLanes);
  while (shape.back() % lanes != 0) lanes /= 2;

  Shader shader(plan);
  Axes axes(shader, "all", shape, 0, shape.size());
  for (std::size_t axis = 0; !map.may_fault() && axis < shape.size(); ++axis) {
    axes.locate(text("axis", axis),
                reshaped(operands[0], shape, gpu::counting_strides(shape.size(), axis)));
  }
  for (std::size_t i = 0; i < output_count; ++i) axes.write(text("out", i), operands[i], lanes);
  const Views extended = gpu::with_output_shape(map, operands);
  const auto inputs = std::span(operands).subspan(output_count);
  Views firsts;
  for (const IndirectMap::Group& group : map.groups()) {
    if (group.count == 1) {
      axes.read(text("in", firsts.size()), inputs[group.first], lanes);
    } else {
      declare_sources(shader, axes, map, group, inputs, std::span(extended).subspan(output_count),
                      lanes);
    }
    firsts.push_back(inputs[group.first]);
  }
  if (map.may_fault()) shader.report_faults();
  declare_program(shader, "evaluate", map.program, firsts);
  shader.include("maps/map.wgsl", {{"inputs", text(firsts.size())},
                                   {"outputs", text(output_count)},
                                   {"lanes", digits(lanes)},
                                   {"tiled", digits(0)}});
  shader.parameter("first", 0);
  shader.parameter("end", count);
  shader.dispatch(ceil_div(count, lanes * kWorkgroupSize));
}

}  // namespace nk::wgpu
