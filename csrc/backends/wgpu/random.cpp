#include "backends/wgpu/axes.h"
#include "backends/wgpu/kernels.h"
#include "backends/wgpu/program_text.h"

namespace nk::wgpu {
namespace {

// Four elements use whole blocks, however many words each takes.
constexpr std::int64_t kLanes = 4;

void add_run(Plan& plan, const Random& random, std::int64_t first, std::int64_t end,
             std::int64_t lanes) {
  const View& output = plan.outputs[0];
  Shader shader(plan);
  Axes axes(shader, "all", output.shape, 0, output.shape.size(), lanes == 1 ? 3 : 1);
  axes.write("output", output, lanes);
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    axes.read(text("in", i), plan.inputs[i], lanes);
  }
  View stream = output;
  stream.dtype = DType::uint32;
  stream.strides = random.positions;
  axes.locate("stream", stream);
  for (std::size_t slot = 0; slot < Random::kStateScalars; ++slot) {
    shader.scalar(text("state", slot), slot, DType::uint32);
  }
  std::vector<View> arguments = plan.inputs;
  arguments.insert(arguments.end(), random.words, stream);
  declare_program(shader, "evaluate", random.program, arguments);

  const bool consecutive = lanes == kLanes && random.positions == contiguous_strides(output.shape);
  shader.parameter("first", first);
  shader.parameter("end", end);
  shader.include("random.wgsl", {{"inputs", text(plan.inputs.size())},
                                 {"words", digits(random.words)},
                                 {"lanes", digits(lanes)},
                                 {"consecutive", digits(consecutive)},
                                 {"int64", digits(shader.features().int64)}});
  shader.dispatch(ceil_div(end - first, lanes * kWorkgroupSize));
}

}  // namespace

void add_steps(Plan& plan, const Random& random) {
  const Dims& shape = plan.outputs[0].shape;
  const std::int64_t last = reach(shape, random.positions).highest;
  if (last >= kMaxElements) {
    fail<UnsupportedError>("a draw of ", last + 1, " numbers is past the ", kMaxElements,
                           " that wgpu can index");
  }
  const std::int64_t count = element_count(shape);
  const std::int64_t whole = count < kSmallWork ? 0 : count / kLanes * kLanes;
  if (whole > 0) add_run(plan, random, 0, whole, kLanes);
  if (whole < count) add_run(plan, random, whole, count, 1);
}

}  // namespace nk::wgpu
