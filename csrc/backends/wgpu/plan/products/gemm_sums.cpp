#include "backends/wgpu/plan/products/gemm_sums.h"

#include <algorithm>
#include <cstdlib>

#include "backends/wgpu/plan/products/gemm_tile.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {
namespace {

// What one thread should add: enough to pay for joining a team or for a further step, and few
// enough to keep its rounding error small.
constexpr std::int64_t kFewestProductsInTeam = 8;
constexpr std::int64_t kFewestProductsInChunk = 32;
constexpr std::int64_t kMostProducts = 1024;
// Neighbouring threads should read this many neighbouring elements.
constexpr std::int64_t kCoalescedOutputs = 32;

// How far an operand moves from one output to the next.
std::int64_t next_output_stride(const View& view) {
  std::size_t axis = view.shape.size() - 1;
  while (axis > 0 && view.shape[axis] == 1) --axis;
  return view.strides[axis];
}

Team choose_team(std::int64_t outputs, std::int64_t k, std::int64_t busy_threads,
                 const Factor& moving) {
  const std::int64_t across = std::abs(next_output_stride(moving.view));
  const bool interleaved = across != 0 && across < std::abs(moving.step);
  const std::int64_t to_fill = ceil_div(busy_threads, outputs);
  const std::int64_t wanted =
      interleaved ? to_fill : std::max({to_fill, kCoalescedOutputs, k / kMostProducts});
  const std::int64_t least_teams = interleaved ? std::min(outputs, kCoalescedOutputs) : 1;
  const std::int64_t size = std::min({wanted, ceil_div(k, kFewestProductsInTeam),
                                      kWorkgroupSize / power_of_two_above(least_teams)});
  return {power_of_two_above(size), interleaved};
}

void add_step(Plan& plan, const Destination& destination, std::int64_t k, std::int64_t chunk,
              const Team& team, const Factor& a, const std::optional<Factor>& b) {
  const View& output = destination.output;
  const std::string type = wgsl_type(output.dtype);
  Shader shader(plan);
  // Leaving out a batch of one lets the parameters fit in immediates.
  Axes axes(shader, "all", output.shape, output.shape[0] == 1 ? 1 : 0, output.shape.size());
  const auto read = [&](const std::string& name, const View& view) {
    axes.locate(name, view);
    shader.read(name, view);
  };
  if (destination.tail) {
    destination.tail->declare(shader, 1);
  } else {
    axes.locate("output", output);
    shader.write("output", output);
  }
  read("a", a.view);
  shader.parameter("a_step", a.step);
  if (b) {
    read("b", b->view);
    shader.parameter("b_step", b->step);
  }
  if (destination.bias) read("bias", *destination.bias);
  shader.parameter("k", k);
  shader.parameter("chunk", chunk);
  team.declare(shader, shader.features().subgroups);
  Team::declare_fold(shader, "add_" + type, type, shader.features().subgroups);
  destination.declare_finish(shader);
  shader.include("products/gemm_sums.wgsl", {{"T", type},
                                             {"product", digits(b.has_value())},
                                             {"tail", digits(destination.tail.has_value())},
                                             {"biased", digits(destination.bias.has_value())},
                                             {"accumulate", digits(destination.accumulates())}});
  shader.dispatch(ceil_div(element_count(output.shape), team.per_workgroup()) * ceil_div(k, chunk));
}

}  // namespace

void Destination::declare_finish(Shader& shader) const {
  if (epilogue) shader.scalar("alpha", 0, compute_dtype(output.dtype));
  if (epilogue && accumulates()) shader.scalar("beta", 1, compute_dtype(output.dtype));
  const Activation activation = epilogue ? epilogue->activation : Activation::none;
  shader.include("products/gemm_finish.wgsl",
                 {{"T", wgsl_type(output.dtype)},
                  {"biased", digits(bias.has_value())},
                  {"relu", digits(activation == Activation::relu)},
                  {"sigmoid", digits(activation == Activation::sigmoid)},
                  {"scaled", digits(epilogue.has_value())},
                  {"accumulate", digits(accumulates())}});
}

void split_sums(Plan& plan, const Destination& destination, std::int64_t splits,
                const std::function<void(const Destination&)>& add_step) {
  if (splits == 1) return add_step(destination);
  const Dims& shape = destination.output.shape;
  const std::int64_t outputs = element_count(shape);
  View partial = plan.add_scratch(compute_dtype(destination.output.dtype), {splits, outputs});
  partial.shape = shape;
  partial.strides = contiguous_strides(shape);
  add_step({partial});
  add_sums(plan, destination, splits, {partial, outputs}, std::nullopt);
  plan.release_scratch(partial);
}

void add_sums(Plan& plan, const Destination& destination, std::int64_t k, const Factor& a,
              const std::optional<Factor>& b) {
  const std::int64_t outputs = element_count(destination.output.shape);
  const std::int64_t busy_threads = 8 * busy_workgroups(plan.runtime.context) * kWorkgroupSize;
  const bool b_moves = b && next_output_stride(b->view) != 0;
  const Team team = choose_team(outputs, k, busy_threads, b_moves ? *b : a);

  const std::int64_t terms = ceil_div(k, team.size);
  // Partial sums are too few to be worth splitting again for speed.
  const std::int64_t to_fill =
      b ? std::min(busy_threads / (outputs * team.size), terms / kFewestProductsInChunk) : 1;
  const std::int64_t splits = std::max(to_fill, ceil_div(terms, kMostProducts));
  const std::int64_t chunk = ceil_div(terms, splits) * team.size;
  split_sums(plan, destination, ceil_div(k, chunk),
             [&](const Destination& sums) { add_step(plan, sums, k, chunk, team, a, b); });
}

}  // namespace nk::wgpu
