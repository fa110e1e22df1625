#include "backends/wgpu/plan/images/depthwise.h"

#include "backends/gpu/depthwise.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {
namespace {

// Declares what every pass needs, with `source` as the image whose elements the windows share.
Substitutions declare_strips(Shader& shader, const Convolution& convolution, const Views& operands,
                             const View& source, const Destination& sums) {
  const auto& [stride, padding, dilation] = convolution.window;
  const Dims& w = gpu::name_operands(convolution.pass, operands).w.shape;
  const gpu::Strip strip(convolution, operands);
  const bool is_transposed = convolution.pass == Convolution::Pass::backward_data;

  declare_tensor(shader, "output", sums.output);
  shader.write("output", sums.output);
  shader.parameter("outputs", element_count(sums.output.shape));
  if (sums.bias) read_tensor(shader, "bias", *sums.bias);
  sums.declare_finish(shader);
  read_tensor(shader, "source", source);
  declare_pair(shader, "source_size", plane(source));
  const Substitutions values{{"T", wgsl_type(source.dtype)},
                             {"biased", digits(sums.bias.has_value())},
                             {"accumulate", digits(sums.accumulates())},
                             {"transposed", digits(is_transposed)},
                             {"strip", digits(strip.height)},
                             {"lead", digits(strip.lead)},
                             {"span", digits(strip.span)},
                             {"height", digits(w[2])},
                             {"width", digits(w[3])},
                             {"stride", text(stride[0], ", ", stride[1])},
                             {"padding", text(padding[0], ", ", padding[1])},
                             {"dilation", text(dilation[0], ", ", dilation[1])}};
  shader.include("images/sum.wgsl", values);
  shader.include("images/depthwise.wgsl", values);
  return values;
}

void add_depthwise_image(Plan& plan, const Convolution& convolution, const Views& operands,
                         const Destination& destination) {
  const View& output = destination.output;
  Shader shader(plan);
  Substitutions values = declare_strips(shader, convolution, operands, operands[1], destination);
  read_tensor(shader, "filters", operands[2]);
  shader.parameter("output_height", output.shape[2]);
  const Dims strips = gpu::Strip(convolution, operands).counts_in(output);
  shader.parameter("strip_count", element_count(strips));
  declare_coordinates(shader, strips, memory_order(output.shape, output.strides));
  shader.include("images/depthwise_image.wgsl", values);
  shader.dispatch(ceil_div(element_count(strips), kWorkgroupSize));
}

void add_depthwise_filter(Plan& plan, const Convolution& convolution, const Views& operands,
                          const Destination& destination) {
  const View& dy = operands[1];
  const gpu::StripSums strips({convolution, operands}, dy, kWorkgroupSize);
  check_term_count(element_count(strips.strips));
  const Team team{strips.team, strips.interleaved};
  const std::int64_t groups_per_chunk = ceil_div(dy.shape[1], team.per_workgroup());
  split_sums(plan, destination, {0, 1, 2, 3}, strips.chunk_count, [&](const Destination& sums) {
    Shader shader(plan);
    const Substitutions values = declare_strips(shader, convolution, operands, operands[2], sums);
    read_tensor(shader, "dy", dy);
    shader.parameter("dy_height", dy.shape[2]);
    shader.parameter("channels", dy.shape[1]);
    shader.parameter("groups_per_chunk", groups_per_chunk);
    shader.parameter("chunk", strips.chunk);
    shader.parameter("strip_count", element_count(strips.strips));
    declare_pair(shader, "strips", {strips.strips[1], strips.strips[2]});
    const std::string type = wgsl_type(dy.dtype);
    team.declare(shader, shader.features().subgroups);
    Team::declare_fold(shader, "add_" + type, type, shader.features().subgroups);
    shader.include("images/depthwise_filter.wgsl", values);
    shader.dispatch(groups_per_chunk * strips.chunk_count);
  });
}

}  // namespace

void add_depthwise(Plan& plan, const Convolution& convolution, const Views& operands,
                   const Destination& destination) {
  if (convolution.pass == Convolution::Pass::backward_filter)
    return add_depthwise_filter(plan, convolution, operands, destination);
  add_depthwise_image(plan, convolution, operands, destination);
}

}  // namespace nk::wgpu
