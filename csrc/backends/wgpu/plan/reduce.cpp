#include "backends/wgpu/plan/reduce.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "backends/gpu/reductions.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/program_text.h"
#include "backends/wgpu/shader/team.h"
#include "core/operations/sum_pairs.h"

// A pass cuts each output's values into parts, and gives each part to a team. With more than one
// part it leaves partial results, which the next pass reduces in turn. No accumulator takes more
// than kMostSteps loads, which keeps sums accurate and loops short.

namespace nk::wgpu {
namespace {

// Enough that the team's fold costs little beside them. With more, the last workgroups would run
// long on a device that is mostly idle.
constexpr std::int64_t kMostSteps = 32;
// For a single total, whose few partial results cost little, smaller parts end more evenly.
constexpr std::int64_t kMostStepsOfTotal = 16;
// Loads in flight for each thread, where the kernel stays small enough to compile quickly.
constexpr std::int64_t kUnroll = 4;
// Enough threads side by side to read whole cache lines.
constexpr std::int64_t kNeighbours = 8;
// Longer runs stream better, where there is work enough to allow them.
constexpr std::int64_t kWideNeighbours = 32;
// With fewer threads than this the device is partly idle, and larger teams finish sooner.
constexpr std::int64_t kBusyThreads = 1 << 17;

// What all the passes of one reduction share.
struct Goal {
  // A file of kernels_wgsl/reductions/.
  std::string_view partial;
  // How many values a partial result holds, besides a position, and how many an element gives.
  std::int64_t fields;
  std::int64_t terms;
  // Gives the identity and the operator.
  Reduction reduction;
  Program finish;
  Views outputs;

  // How many values `finish` takes.
  std::int64_t totals() const { return std::max<std::int64_t>(terms, std::ssize(outputs)); }
};

struct ReducePass {
  Program element;
  Views inputs;
  // Whether the input holds partial results that are more than one value each.
  bool resumes = false;
  // After the first pass of argmax or argmin, where each value of the input came from.
  std::optional<View> positions;
};

struct ReduceLayout {
  Team team;
  std::int64_t lanes;
  // Whether a thread's lanes are neighbouring outputs, rather than neighbouring values of one.
  bool lanes_are_outputs;
  std::int64_t steps;
  std::int64_t parts;

  std::int64_t output_lanes() const { return lanes_are_outputs ? lanes : 1; }
  std::int64_t lanes_along() const { return lanes / output_lanes(); }
};

ReduceLayout choose_layout(const ReducePass& pass, const Dims& kept, std::int64_t length,
                           std::int64_t most_partials, std::int64_t most_steps) {
  const View& leader = pass.inputs[0];
  const std::int64_t outputs = element_count(kept);
  const std::int64_t across = std::abs(leader.strides[kept.size() - 1]);
  const std::int64_t along = std::abs(leader.strides.back());
  const bool by_column = across != 0 && (along == 0 || across < along);

  ReduceLayout layout{.lanes = 1};
  if (outputs * length >= kSmallWork && !pass.resumes) {
    layout.lanes = std::min<std::int64_t>(vector_lanes(pass.inputs), by_column ? 4 : 16);
    layout.lanes_are_outputs = by_column && kept.back() % layout.lanes == 0;
    if (!layout.lanes_are_outputs && length < layout.lanes) layout.lanes = 1;
  }
  const std::int64_t teams = outputs / layout.output_lanes();
  const std::int64_t loads = ceil_div(length, layout.lanes_along());

  std::int64_t size = std::max(
      {ceil_div(loads, most_steps), by_column ? 1 : kNeighbours, ceil_div(kBusyThreads, teams)});
  const std::int64_t side_by_side =
      teams * loads < kBusyThreads * most_steps ? kNeighbours : kWideNeighbours;
  const std::int64_t largest =
      by_column ? kWorkgroupSize / std::min(power_of_two_above(teams), side_by_side)
                : kWorkgroupSize;
  size = power_of_two_above(std::min({size, loads, largest}));
  // A broadcast input can have more partial results than any buffer holds.
  const auto parts_with = [&](std::int64_t members) {
    return ceil_div(loads, members * most_steps);
  };
  while (size < kWorkgroupSize && parts_with(size) > 1 &&
         parts_with(size) * outputs > most_partials) {
    size *= 2;
  }
  layout.team = {size, by_column};
  layout.parts = parts_with(size);
  layout.steps = std::min(ceil_div(loads, size), most_steps);
  return layout;
}

// One value for each output and part, laid out so that neighbouring threads write neighbours. The
// block holds that many for each field, and the view is of the first.
View add_partials(Plan& plan, DType dtype, std::int64_t fields, const Dims& kept,
                  const ReduceLayout& layout) {
  View partials = plan.add_scratch(dtype, {fields, element_count(kept), layout.parts});
  partials.shape = kept;
  partials.shape.push_back(layout.parts);
  partials.strides = contiguous_strides(layout.team.interleaved ? kept : partials.shape);
  if (layout.team.interleaved) partials.strides.push_back(element_count(kept));
  return partials;
}

// Returns the pass that must follow, if any.
std::optional<ReducePass> add_pass(Plan& plan, const Goal& goal, const ReducePass& pass) {
  const Dims& kept = goal.outputs[0].shape;
  const Dims& shape = pass.inputs[0].shape;
  const std::int64_t outputs = element_count(kept);
  const std::int64_t length = element_count(shape) / outputs;
  const DType accumulator = pass.element.dtype_of(pass.element.outputs[0]);
  // The largest of some bools is the largest of their bits.
  const DType computed = accumulator == DType::bool_ ? DType::uint32 : accumulator;
  const bool positional = gives_position(goal.reduction);
  const auto largest_block = static_cast<std::int64_t>(plan.runtime.largest_block());
  const ReduceLayout layout =
      choose_layout(pass, kept, length, largest_block / 8 / goal.fields,
                    outputs == 1 && goal.partial == "fold" ? kMostStepsOfTotal : kMostSteps);
  const bool is_small = outputs * length < kSmallWork;

  Shader shader(plan);
  Axes kept_axes(shader, "kept", shape, 0, kept.size(), is_small ? 2 : 1);
  Axes reduced_axes(shader, "reduced", shape, kept.size(), shape.size(), is_small ? 2 : 1);
  const auto write = [&](const std::string& name, const View& view) {
    shader.write(name, view);
    kept_axes.locate(name, view);
  };
  for (std::size_t i = 0; i < pass.inputs.size(); ++i) {
    const std::string name = text("in", i);
    (layout.lanes_are_outputs ? kept_axes : reduced_axes).read(name, pass.inputs[i], layout.lanes);
    (layout.lanes_are_outputs ? reduced_axes : kept_axes).locate(name, pass.inputs[i]);
  }
  if (pass.resumes) shader.parameter("in0_field_stride", outputs * length);
  if (pass.positions) shader.read("origins", *pass.positions);
  declare_program(shader, "element", pass.element, pass.inputs);

  std::optional<ReducePass> next;
  if (layout.parts > 1) {
    next = {.element = cast_program(computed, computed),
            .inputs = {add_partials(plan, computed, goal.fields, kept, layout)},
            .resumes = goal.fields > 1 || positional};
    write("values", next->inputs[0]);
    shader.parameter("part_stride", next->inputs[0].strides.back());
    shader.parameter("field_stride", outputs * layout.parts);
    if (positional) {
      next->positions = add_partials(plan, DType::uint32, 1, kept, layout);
      shader.write("positions", *next->positions);
    }
  } else {
    for (std::size_t i = 0; i < goal.outputs.size(); ++i) write(text("out", i), goal.outputs[i]);
    const std::vector totals(goal.totals(), View{{computed}});
    if (!positional) declare_program(shader, "finish", goal.finish, totals);
  }

  const bool unrolls = !is_small && layout.lanes * std::ssize(pass.inputs) <= 8;
  // Moments are costly to merge, so a long run of them takes more values at a time.
  const bool is_costly = goal.partial == "moments" && layout.steps == kMostSteps;
  const std::int64_t unroll = unrolls ? kUnroll * (is_costly ? 2 : 1) : 1;
  const bool subgroups = shader.features().subgroups && !is_small;
  layout.team.declare(shader, subgroups);
  Team::declare_fold(shader, "merge", "Partial", subgroups);
  shader.constant(
      "identity",
      gpu::identity_of(goal.reduction, accumulator == DType::bool_ ? DType::bool_ : computed));
  shader.parameter("steps", layout.steps);
  shader.parameter("parts", layout.parts);
  const std::int64_t groups_per_part =
      ceil_div(outputs / layout.output_lanes(), layout.team.per_workgroup());
  shader.parameter("groups_per_part", groups_per_part);
  const Substitutions values{{"dtype", text(computed)},
                             {"T", wgsl_type(computed)},
                             {"size", digits(itemsize(computed))},
                             {"is_float", digits(is_float(computed))},
                             {"operator", function_for(gpu::operator_of(goal.reduction), computed)},
                             {"positional", digits(positional)},
                             {"seeks_largest", digits(goal.reduction == Reduction::argmax)},
                             {"has_results", digits(goal.partial == "moments")},
                             {"fields", digits(goal.fields)},
                             {"terms", digits(goal.terms)},
                             {"totals", digits(goal.totals())},
                             {"resumes", digits(pass.resumes)},
                             {"is_last", digits(!next)},
                             {"unroll", digits(unroll)},
                             {"batch", digits(unroll * layout.lanes_along())},
                             {"inputs", text(pass.inputs.size())},
                             {"outputs", text(goal.outputs.size())},
                             {"lanes_along", digits(layout.lanes_along())},
                             {"ragged", digits(length % layout.lanes_along() != 0)},
                             {"lanes_are_outputs", digits(layout.lanes_are_outputs)},
                             {"output_lanes", digits(layout.output_lanes())}};
  shader.include(text("reductions/", goal.partial, ".wgsl"), values);
  shader.include("reductions/reduce.wgsl", values);
  shader.dispatch(groups_per_part * layout.parts);
  return next;
}

void add_passes(Plan& plan, const Goal& goal, const Program& element, const Views& inputs) {
  std::optional<ReducePass> pass = ReducePass{element, inputs};
  while (pass) pass = add_pass(plan, goal, *pass);
}

}  // namespace

void add_steps(Plan& plan, const Reduce& given, const Views& operands) {
  const Reduce reduce = with_real_terms(given);
  const std::int64_t terms = std::ssize(reduce.element.outputs);
  const auto first_input =
      operands.begin() + (gives_position(reduce.reduction) ? 1 : std::ssize(reduce.finish.outputs));
  Goal goal{"fold", terms, terms, reduce.reduction, reduce.finish, {operands.begin(), first_input}};
  if (gives_position(reduce.reduction)) {
    goal.partial = "position";
  } else if (gives_moments(reduce)) {
    goal.partial = "moments";
    goal.fields = 4;
  }
  add_passes(plan, goal, reduce.element, {first_input, operands.end()});
}

void add_exponentials(Plan& plan, const Program& finish, const Views& operands) {
  const View& input = operands[2];
  add_passes(plan, {"exponentials", 2, 1, Reduction::max, finish, {operands[0], operands[1]}},
             cast_program(input.dtype, compute_dtype(input.dtype)), {input});
}

}  // namespace nk::wgpu
