#include "backends/wgpu/plan/products/gemm_tile.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "backends/wgpu/plan/products/tile_trials.h"
#include "core/dims.h"
#include "core/support/text.h"

namespace nk::wgpu {
namespace {

struct Candidate {
  Tile tile;
  // About the TFLOP/s of a large NVIDIA card that is full of such tiles. Only the ratios matter.
  double rate;
};

// The last fits every adapter. Past 8 by 8 sums, a thread has too few registers for its loads.
constexpr std::array kCandidates{
    Candidate{{128, 128, 2, 2}, 44}, Candidate{{64, 64, 1, 2}, 40}, Candidate{{32, 32}, 20},
    Candidate{{16, 128}, 20},        Candidate{{128, 16}, 20},      Candidate{{16, 16}, 8},
};

// Those after these give a thread the same sums as the last of them, and keep their ratio to it.
constexpr std::size_t kMeasuredCandidates = 3;
// In operations. Trials compile a shader for each tile, which smaller products would not repay.
constexpr double kWorkWorthTrials = 0x1p32;

// The fewest terms that pay for starting the largest tile.
constexpr std::int64_t kLongSum = 1024;
// Fewer terms than this do not pay for storing and adding their partial sums.
constexpr std::int64_t kShortestChunk = 256;
// Equal terms round alike, and this many in sequence stay within 1e-5 in float32.
constexpr std::int64_t kBlockTerms = 512;
// Rounding error grows with the chunk.
constexpr std::int64_t kLongChunk = 8192;
// Where memory is too short for more chunks. lavapipe ends a thread's loops after 65,535 rounds.
constexpr std::int64_t kLongestChunk = 32768;

bool is_software(const Context& context) { return context.adapter().type == WGPUAdapterType_CPU; }

bool fits(const Context& context, const Tile& tile, DType compute) {
  constexpr std::int64_t kSumBytesPerThread = 256;
  constexpr std::int64_t kBankPadding = 32;
  const std::int64_t slice = Tile::kDepth * (tile.rows + tile.columns) + kBankPadding;
  const std::int64_t sums = tile.rows * tile.columns / tile.threads();
  return slice * itemsize(compute) <= context.limits().maxComputeWorkgroupStorageSize &&
         tile.threads() <= context.limits().maxComputeInvocationsPerWorkgroup &&
         sums * itemsize(compute) <= kSumBytesPerThread;
}

Tile choose_tile(const Context& context, std::span<const Candidate> candidates, DType compute,
                 const ProductShape& shape, Fetch fetch) {
  const std::int64_t most_splits = std::max<std::int64_t>(shape.k / kShortestChunk, 1);
  const std::int64_t enough_tiles = busy_workgroups(context) / most_splits;
  const auto time = [&](const Candidate& candidate) {
    const Tile& tile = candidate.tile;
    if (!fits(context, tile, compute)) return std::numeric_limits<double>::infinity();
    const std::int64_t tiles = std::max(tile.count(shape), enough_tiles);
    return static_cast<double>(tiles * tile.rows * tile.columns) / candidate.rate;
  };
  // Few of the largest tiles run at once, so little hides their start and the end of the grid.
  // Gathering outweighs that, since they fetch least.
  const bool suits_largest =
      fetch == Fetch::gathered ||
      (shape.k >= kLongSum && kCandidates[0].tile.count(shape) >= 3 * busy_workgroups(context));
  return std::ranges::min(candidates.subspan(suits_largest ? 0 : 1), {}, time).tile;
}

std::int64_t choose_chunk(const Context& context, const Tile& tile, DType compute,
                          const ProductShape& shape) {
  // Partial sums of this many terms add about a sixteenth to the bytes that are moved.
  const std::int64_t longest =
      std::clamp(32 * std::min(shape.m, shape.n), 2 * kShortestChunk, kLongChunk);
  // Narrow tiles wait on memory, so the device needs more of them at once.
  const std::int64_t wanted = busy_workgroups(context) * (tile.threads() < 256 ? 4 : 2);
  const std::int64_t to_fill = std::min(wanted / tile.count(shape), shape.k / kShortestChunk);
  const std::int64_t with_room = static_cast<std::int64_t>(context.largest_block()) /
                                 (shape.batch * shape.m * shape.n * itemsize(compute));
  const std::int64_t splits =
      std::max(std::min(std::max(to_fill, ceil_div(shape.k, longest)), with_room),
               ceil_div(shape.k, kLongestChunk));
  return round_up(ceil_div(shape.k, splits), Tile::kDepth);
}

// The candidates, with this adapter's rates in the place of NVIDIA's.
auto measured_candidates(Runtime& runtime) {
  std::call_once(runtime.tiles_measured, [&] {
    std::vector<Tile> tiles;
    for (const Candidate& candidate : std::span(kCandidates).first(kMeasuredCandidates))
      tiles.push_back(candidate.tile);
    runtime.tile_rates = measure_tiles(runtime, tiles);
  });
  auto candidates = kCandidates;
  for (std::size_t i = 0; i < candidates.size() && !runtime.tile_rates.empty(); ++i) {
    const std::size_t measured = std::min(i, kMeasuredCandidates - 1);
    candidates[i].rate *= runtime.tile_rates[measured] / kCandidates[measured].rate;
  }
  return candidates;
}

}  // namespace

std::int64_t Tile::count(const ProductShape& shape) const {
  return shape.batch * ceil_div(shape.m, rows) * ceil_div(shape.n, columns);
}

std::int64_t busy_workgroups(const Context& context) { return is_software(context) ? 8 : 256; }

Tiling choose_tiling(Runtime& runtime, DType compute, const ProductShape& shape, Fetch fetch) {
  const Context& context = runtime.context;
  const Tile usual = choose_tile(context, kCandidates, compute, shape, fetch);
  const std::int64_t chunk = choose_chunk(context, usual, compute, shape);
  const double work =
      2.0 * static_cast<double>(shape.batch * shape.m * shape.n) * static_cast<double>(shape.k);
  if (context.adapter().is_nvidia() || compute != DType::float32 || work < kWorkWorthTrials ||
      !fits(context, kCandidates[0].tile, compute)) {
    return {usual, chunk};
  }
  runtime.pace.prepare_for(work);
  return {choose_tile(context, measured_candidates(runtime), compute, shape, fetch), chunk};
}

void declare_tile(Shader& shader, const Context& context, const Tile& tile, DType dtype,
                  std::int64_t chunk, bool a_along_k, bool b_along_k) {
  const std::int64_t squares = (tile.rows + tile.columns) * Tile::kDepth / 16;
  // A software adapter would spend longer compiling an unrolled slice than it saves.
  const std::int64_t unrolled = is_software(context) ? 1 : Tile::kDepth;
  shader.include(
      "products/gemm_tile.wgsl",
      {{"T", wgsl_type(dtype)},
       {"floats", digits(is_float(dtype))},
       {"rows", digits(tile.rows)},
       {"columns", digits(tile.columns)},
       {"depth", digits(Tile::kDepth)},
       {"row_quads", digits(tile.row_quads)},
       {"column_quads", digits(tile.column_quads)},
       {"squares", digits(ceil_div(squares, tile.threads()))},
       {"unrolled", digits(unrolled)},
       {"block", digits(kBlockTerms)},
       {"blocked", digits(chunk > kBlockTerms && compute_dtype(dtype) == DType::float32)},
       {"a_along_k", digits(a_along_k)},
       {"b_along_k", digits(b_along_k)}});
}

std::int64_t declare_quads(Shader& shader, const std::string& name, DType dtype, std::size_t axis,
                           bool packed) {
  shader.include("products/gemm_quads.wgsl", {{"name", name},
                                              {"T", wgsl_type(dtype)},
                                              {"dtype", text(dtype)},
                                              {"axis", text(axis)},
                                              {"packed", digits(packed)}});
  return packed ? 4 : 1;
}

}  // namespace nk::wgpu
