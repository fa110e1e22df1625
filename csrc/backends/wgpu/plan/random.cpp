#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"
#include "backends/wgpu/shader/program_text.h"
#include "core/operations/random_blocks.h"

namespace nk::wgpu {
namespace {

// Enough to use whole blocks, however many words each takes. Stores of more than a vector from each
// thread would leave gaps between neighbours.
std::int64_t choose_draw_lanes(const Random& random, DType dtype) {
  return itemsize(dtype) == 8 && random.words > 1 ? 2 : 4;
}

// A thread takes `count` packs of lanes, `spacing` elements apart, and each lane draws from the
// same block in all of them.
struct Packs {
  std::int64_t count = 1;
  std::int64_t spacing = 1;
};

// Several if the elements of a block lie along an outer axis, as in a channels-last image.
Packs choose_packs(const Random& random, const Dims& shape, std::int64_t lanes) {
  const std::optional<std::size_t> axis = block_sharing_axis(random, shape);
  if (lanes == 1 || !axis) return {};
  const std::int64_t spacing = contiguous_strides(shape)[*axis];
  return spacing % lanes == 0 ? Packs{4 / random.words, spacing} : Packs{};
}

void add_run(Plan& plan, const Random& random, const Views& operands, std::int64_t first,
             std::int64_t end, std::int64_t lanes) {
  const View& output = operands[0];
  const Views inputs(operands.begin() + 1, operands.end());
  Shader shader(plan);
  Axes axes(shader, "all", output.shape, 0, output.shape.size(), lanes == 1 ? 3 : 1);
  axes.write("output", output, lanes);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    axes.read(text("in", i), inputs[i], lanes);
  }
  View stream = output;
  stream.dtype = DType::uint32;
  stream.strides = random.positions;
  axes.locate("stream", stream);
  for (std::size_t slot = 0; slot < Random::kStateScalars; ++slot) {
    shader.scalar(text("state", slot), slot, DType::uint32);
  }
  Views arguments = inputs;
  arguments.insert(arguments.end(), random.words, stream);
  declare_program(shader, "evaluate", random.program, arguments);

  const bool consecutive = lanes > 1 && random.positions == contiguous_strides(output.shape);
  const Packs packs = choose_packs(random, output.shape, lanes);
  shader.parameter("pack_spacing", packs.spacing);
  shader.parameter("first", first);
  shader.parameter("end", end);
  shader.include("maps/random.wgsl", {{"inputs", text(inputs.size())},
                                      {"words", digits(random.words)},
                                      {"lanes", digits(lanes)},
                                      {"blocks", digits(lanes * random.words / 4)},
                                      {"packs", digits(packs.count)},
                                      {"shares_across_packs", digits(packs.count > 1)},
                                      {"consecutive", digits(consecutive)},
                                      {"int64", digits(shader.features().int64)}});
  shader.dispatch(ceil_div(end - first, packs.count * lanes * kWorkgroupSize));
}

}  // namespace

void add_steps(Plan& plan, const Random& random, const Views& operands) {
  const Dims& shape = operands[0].shape;
  const std::int64_t last = reach(shape, random.positions).highest;
  if (last >= kMaxElements) {
    fail<UnsupportedError>("a draw of ", last + 1, " numbers is past the ", kMaxElements,
                           " that wgpu can index");
  }
  const std::int64_t count = element_count(shape);
  const std::int64_t lanes = choose_draw_lanes(random, operands[0].dtype);
  const std::int64_t whole = count < kSmallWork ? 0 : count / lanes * lanes;
  if (whole > 0) add_run(plan, random, operands, 0, whole, lanes);
  if (whole < count) add_run(plan, random, operands, whole, count, 1);
}

}  // namespace nk::wgpu
