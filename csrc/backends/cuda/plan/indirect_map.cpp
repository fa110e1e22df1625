#include "backends/gpu/indirect_map.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

// Writes the statements that load a thread's inputs, with the Reader of indirect_map.cu.
class LoadWriter {
 public:
  LoadWriter(const IndirectMap& map, const Views& operands, std::int64_t lanes)
      : map_(map), operands_(operands), lanes_(lanes), last_(operands[0].shape.size() - 1) {}

  std::string statement(std::size_t input, const IndirectMap::Group& group) {
    const std::size_t first = map_.program.outputs.size() + group.first;
    const auto whole = [&](const std::string& further) {
      return text("read.whole<Access::", access_along(operands_[first], last_, lanes_), ">(in.x",
                  input, ", ", first, ", ", further, ");\n");
    };
    const auto each = [&](const std::string& address) {
      return text("read.each(in.x", input, ", [&](int lane) { return ", address, "; });\n");
    };
    if (group.count == 1) return whole("0");
    if (group.is_gathered) {
      const View& table = operands_[first];
      const View& indices = operands_[first + 1];
      const std::string picked =
          text("read.picked<", cuda_type(indices.dtype), ">(",
               add_limit(table.strides.back(), table.shape.back()), ", ", first + 1, ", ");
      return indices.strides[last_] == 0 ? whole(picked + "0)")
                                         : each(text(address(first), " + ", picked, "lane)"));
    }
    std::string choice;
    for (std::size_t i = 0; i + 1 < group.count; ++i)
      choice += text(holds(group.first + i), " ? ", address(first + i), " : ");
    return each(choice + address(first + group.count - 1));
  }

  // Two numbers for each Limit.
  std::vector<std::int64_t> limits;

 private:
  std::size_t add_limit(std::int64_t start, std::int64_t extent) {
    limits.insert(limits.end(), {start, extent});
    return limits.size() / 2 - 1;
  }

  std::string address(std::size_t operand) const {
    return text("read.address<", cuda_type(operands_[operand].dtype), ">(", operand, ", lane)");
  }

  std::string holds(std::size_t source) {
    const Dims& extents = operands_[map_.program.outputs.size() + source].shape;
    std::string tests;
    for (std::size_t axis = 0; axis <= last_; ++axis) {
      if (extents[axis] == operands_[0].shape[axis]) continue;
      tests +=
          text(tests.empty() ? "" : " && ", "read.within(",
               add_limit(map_.sources[source].origin[axis], extents[axis]), ", ", axis, ", lane)");
    }
    return tests;
  }

  const IndirectMap& map_;
  const Views& operands_;
  std::int64_t lanes_;
  std::size_t last_;
};

}  // namespace

void add_steps(Plan& plan, const IndirectMap& map, const Views& operands) {
  const Dims& shape = operands[0].shape;
  const std::size_t last = shape.size() - 1;
  const auto outputs = std::span(operands).first(map.program.outputs.size());
  const auto suits = [&](std::int64_t lanes) {
    return shape[last] % lanes == 0 && std::ranges::all_of(outputs, [&](const View& output) {
             return access_along(output, last, lanes) == Access::packed;
           });
  };
  std::int64_t lanes = std::min(widest_lanes(operands, last), gpu::kMostIndirectLanes);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;

  std::int64_t widest_reach = 0;
  for (const View& operand : operands) {
    const auto [lowest, highest] = reach(operand.shape, operand.strides);
    widest_reach = std::max({widest_reach, highest - lowest, operand.shape.back()});
  }
  const Views extended = gpu::with_output_shape(map, operands);
  KernelBuilder kernel("maps/indirect_map", extended, widest_reach);
  std::vector<Access> accesses;
  std::vector<Dims> strides;
  for (const View& operand : extended) {
    accesses.push_back(access_along(operand, last, lanes));
    strides.push_back(operand.strides);
  }
  for (std::size_t axis = 0; axis <= last; ++axis)
    strides.push_back(gpu::counting_strides(shape.size(), axis));

  LoadWriter writer(map, operands, lanes);
  std::string inputs;
  std::string loads;
  for (const IndirectMap::Group& group : map.groups()) {
    const std::size_t input = map.sources[group.first].input;
    const std::size_t operand = outputs.size() + group.first;
    inputs += text("X(x", input, ", ", operand, ", ", cuda_type(operands[operand].dtype), ", ",
                   Access::strided, ") ");
    loads += writer.statement(input, group);
  }
  kernel.define("rank", shape.size());
  kernel.define("lanes", lanes);
  kernel.define_operands(outputs.size(), accesses);
  // One pack for each input of the program, and not for each operand.
  kernel.define("inputs", inputs);
  kernel.define("loads", loads);
  kernel.define("limits", writer.limits.size() / 2);
  kernel.define_program("program", map.program);
  kernel.push(element_count(shape));
  kernel.push_axes(shape, strides);
  for (const std::int64_t value : writer.limits) kernel.push(value);
  plan.steps.push_back(
      {kernel.finish({ceil_div(element_count(shape), kBlockThreads * lanes)}, {kBlockThreads})});
}

}  // namespace nk::cuda
