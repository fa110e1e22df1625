#include "backends/wgpu/plan/images/image_fold.h"

#include <algorithm>

#include "backends/wgpu/plan/products/gemm_tile.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

constexpr std::int64_t kLargeWork = 1 << 19;
// Up to this many terms, one thread takes them all, without a loop if the work is large.
constexpr std::int64_t kFewTerms = 64;
// What one thread should take: enough to pay for joining a team or for a further step, and few
// enough to keep a sum's rounding error small.
constexpr std::int64_t kFewestTermsInTeam = 8;
constexpr std::int64_t kFewestTermsInChunk = 32;
constexpr std::int64_t kMostTerms = 1024;
// Independent folds in one thread, which hide the wait for memory and shorten each sum.
constexpr std::int64_t kWays = 4;
constexpr std::int64_t kCoalescedThreads = 32;
// Past this many terms for a thread, a larger team matters more than coalescing.
constexpr std::int64_t kLongLoop = 16384;
// lavapipe ends a thread's loops after 65,535 rounds in all.
constexpr std::int64_t kMostSoftwareRounds = 65000;

std::int64_t busy_threads(const Context& context) {
  return 8 * busy_workgroups(context) * kWorkgroupSize;
}

}  // namespace

bool ImageFold::is_large() const {
  return element_count(shape) >= ceil_div(kLargeWork, element_count(terms));
}

void ImageFold::add_sums(Plan& plan, const Destination& destination,
                         const std::function<void(Shader&)>& declare_terms) const {
  const Context& context = plan.runtime.context;
  const Team team = choose_team(context);
  const std::int64_t count = element_count(terms);
  const std::int64_t each = ceil_div(count, team.size);
  const std::int64_t to_fill = std::min(busy_threads(context) / (element_count(shape) * team.size),
                                        each / kFewestTermsInChunk);
  const std::int64_t splits =
      count <= kFewTerms ? 1 : std::max(to_fill, ceil_div(each, kMostTerms));
  const std::int64_t chunk = ceil_div(each, splits) * team.size;

  split_sums(plan, destination, order, ceil_div(count, chunk), [&](const Destination& sums) {
    Shader shader(plan);
    declare_tensor(shader, "output", sums.output);
    shader.write("output", sums.output);
    if (sums.bias) read_tensor(shader, "bias", *sums.bias);
    sums.declare_finish(shader);
    shader.include("images/sum.wgsl", {{"T", wgsl_type(sums.output.dtype)},
                                       {"biased", digits(sums.bias.has_value())},
                                       {"accumulate", digits(sums.accumulates())}});
    declare_terms(shader);
    dispatch(shader, team, chunk);
  });
}

void ImageFold::dispatch_whole(Shader& shader, const Context& context) const {
  constexpr std::int64_t kMostInSoftware = kMostSoftwareRounds * kWays * kWorkgroupSize;
  const std::int64_t count = element_count(terms);
  if (context.adapter().info.is_software && count > kMostInSoftware) {
    fail<UnsupportedError>("a window of ", count, " elements is past the ", kMostInSoftware,
                           " that a software wgpu adapter can search; use max, or the cpu");
  }
  dispatch(shader, choose_team(context), count);
}

Team ImageFold::choose_team(const Context& context) const {
  const std::int64_t count = element_count(terms);
  check_term_count(count);
  if (count <= kFewTerms) return {1, false};
  const std::int64_t outputs = element_count(shape);
  const std::int64_t to_fill = ceil_div(busy_threads(context), outputs);
  const std::int64_t for_speed =
      terms_are_adjacent
          ? std::max(to_fill, kCoalescedThreads)
          : std::min(to_fill,
                     kWorkgroupSize / power_of_two_above(std::min(outputs, kCoalescedThreads)));
  const std::int64_t size = std::min(
      {std::max(for_speed, count / kLongLoop), count / kFewestTermsInTeam, kWorkgroupSize});
  return {power_of_two_above(size), !terms_are_adjacent};
}

void ImageFold::dispatch(Shader& shader, const Team& team, std::int64_t chunk) const {
  const std::int64_t outputs = element_count(shape);
  const std::int64_t count = element_count(terms);
  const bool unrolled = is_large() && count <= kFewTerms;
  shader.parameter("outputs", outputs);
  declare_coordinates(shader, shape, order);
  declare_pair(shader, "term_plane", {terms[1], terms[2]}, unrolled);
  if (!unrolled) {
    shader.parameter("terms", count);
    shader.parameter("chunk", chunk);
    team.declare(shader, false);
    Team::declare_fold(shader, "combine", "Value", false);
  }
  const bool is_long = is_large() || chunk / team.size > kMostTerms / kWays;
  shader.include("images/fold.wgsl", {{"unrolled", digits(unrolled ? count : 0)},
                                      {"ways", digits(is_long ? kWays : 1)},
                                      {"teams", digits(team.size > 1)}});
  shader.dispatch(ceil_div(outputs, team.per_workgroup()) * ceil_div(count, chunk));
}

}  // namespace nk::wgpu
