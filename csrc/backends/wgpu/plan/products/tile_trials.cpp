#include "backends/wgpu/plan/products/tile_trials.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "backends/wgpu/plan/products/gemm.h"

namespace nk::wgpu {
namespace {

// Long enough to be summed in blocks, as the sums of a large product are.
constexpr std::int64_t kTrialTerms = 640;
constexpr double kTrialSecondsAtPeak = 2e-3;
constexpr std::size_t kTrialRounds = 4;
constexpr std::int64_t kComparedRows = 128;

// Of the square result: a multiple of every tile's side.
std::int64_t trial_side(const Pace& pace) {
  const double side = std::sqrt(pace.peak_rate() * kTrialSecondsAtPeak / (2 * kTrialTerms));
  return round_up<std::int64_t>(std::lround(std::clamp(side, 256.0, 4096.0)), 128);
}

// Null if there is no room.
std::shared_ptr<void> trial_block(Runtime& runtime, const Operand& x) {
  const auto bytes = static_cast<std::size_t>(x.distinct_bytes());
  return {runtime.allocate(bytes), [&runtime, bytes](void* handle) {
            if (handle != nullptr) runtime.release(handle, bytes);
          }};
}

double seconds_of(Runtime& runtime, const Kernel& kernel, const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  kernel.launch(arguments);
  runtime.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::vector<double> measure_tiles(Runtime& runtime, std::span<const Tile> tiles) {
  const std::int64_t side = trial_side(runtime.pace);
  const auto matrix = [](std::int64_t rows, std::int64_t columns) {
    return Operand{DType::float32, {1, rows, columns}, {0, columns, 1}, true};
  };
  Operation product{
      Gemm{}, {matrix(side, side)}, {matrix(side, kTrialTerms), matrix(kTrialTerms, side)}};
  product.inputs[0].shares_handle_with = product.inputs[1].shares_handle_with = 1;
  const std::shared_ptr<void> result = trial_block(runtime, product.outputs[0]);
  const std::shared_ptr<void> factors = trial_block(runtime, product.inputs[0]);
  if (!result || !factors) return {};
  std::vector<float> values(side * kTrialTerms);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(i * i % 1009) / 1009;
  runtime.upload(factors.get(), values.data(), std::span(values).size_bytes());

  const Buffer output{result.get()};
  const std::array inputs{Buffer{factors.get()}, Buffer{factors.get()}};
  const Arguments arguments{{&output, 1}, inputs};
  std::vector<std::unique_ptr<Kernel>> kernels;
  std::vector<float> first;
  for (const Tile& tile : tiles) {
    Plan plan(runtime, product);
    add_tiled_product(plan, {tile, kTrialTerms}, gpu::views_of(product));
    kernels.emplace_back(plan.finish())->launch(arguments);
    std::vector<float> sums(kComparedRows * side);
    runtime.peek(sums.data(), result.get(), std::span(sums).size_bytes());
    if (first.empty()) first = sums;
    if (sums != first) return {};
  }
  // In turn, so that other work on the device, or a change in its clock, favours none.
  std::vector<double> rates(tiles.size());
  for (std::size_t turn = 0; turn < kTrialRounds * tiles.size(); ++turn) {
    const std::size_t i = turn % tiles.size();
    rates[i] =
        std::max(rates[i], arithmetic(product) / seconds_of(runtime, *kernels[i], arguments));
  }
  return rates;
}

}  // namespace nk::wgpu
