// No submission may hold more work than the pace allows, and no result may depend on that.

#include <cmath>

#include "backends/wgpu/plan/products/tile_trials.h"
#include "backends/wgpu/plan/slices.h"
#include "support.h"

namespace nk::wgpu {
namespace {

using Numbers = std::vector<float>;

Data irregular(Runtime& runtime, const Dims& shape) {
  Numbers values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
  return upload(runtime, values, shape);
}

Data multiply(Runtime& runtime, const Data& a, const Data& b) {
  const Dims shape{1, a.operand.shape[1], b.operand.shape[2]};
  return run(runtime, Gemm{}, empty(runtime, DType::float32, shape), {a, b},
             {ScalarBits::of(1.0F), {}});
}

template <class Work>
std::uint64_t submissions_of(Runtime& runtime, const Work& work) {
  const auto submit = [&] {
    const auto lock = runtime.stream.lock();
    return runtime.stream.submit();
  };
  const WGPUSubmissionIndex before = submit();
  runtime.submit_together(work);
  return submit() - before;
}

void bounded_submissions() {
  constexpr std::int64_t kSide = 64;
  constexpr int kProducts = 40;
  // Its arithmetic adds a sixth at most.
  constexpr double kProductWork = kWorkOfByte * 3 * sizeof(float) * kSide * kSide;
  Runtime& runtime = open_runtime();
  const Data x = irregular(runtime, {1, kSide, kSide});
  runtime.pace.set_most_work(4.8 * kProductWork);
  expect(submissions_of(runtime, [&] {
           for (int i = 0; i < kProducts; ++i) multiply(runtime, x, x);
         }) == kProducts / 4);
}

void sliced_dispatches() {
  const auto results = [](double most_work, bool is_sliced) {
    Runtime& runtime = open_runtime();
    runtime.pace.set_most_work(most_work);
    const Data a = irregular(runtime, {1, 301, 700});
    const Data b = irregular(runtime, {1, 700, 203});
    const Data rows = irregular(runtime, {701, 301});
    const Program same = cast_program(DType::float32, DType::float32);
    std::vector<Numbers> all;
    const auto keep = [&](const auto& launch) {
      Data result;
      expect((submissions_of(runtime, [&] { result = launch(); }) > 2) == is_sliced);
      all.push_back(download<float>(runtime, result));
    };
    keep([&] { return multiply(runtime, a, b); });
    keep([&] { return cast(runtime, rows, DType::float32); });
    keep([&] {
      return run(runtime, Reduce{Reduction::sum, same, same}, empty(runtime, DType::float32, {701}),
                 {rows});
    });
    keep([&] {
      return run(runtime, Scan{}, empty(runtime, DType::float32, rows.operand.shape), {rows});
    });
    return all;
  };
  const std::vector<Numbers> whole = results(1e30, false);
  for (const double most_work : {1.0, 9e6}) expect(results(most_work, true) == whole);
}

// Whatever the grid's shape, its slices number each workgroup once.
void slices_cover_the_grid() {
  for (const std::uint32_t rows : {1, 2, 7}) {
    for (const double parts : {2, 3, 1000}) {
      constexpr std::uint32_t kWidth = 60001;
      Step whole{.workgroups = std::int64_t{kWidth} * rows - (rows - 1), .work = parts};
      whole.parameters.resize(1);
      whole.set_grid(kWidth, 0, {kWidth, rows});
      std::int64_t next = 0;
      for (const Step& slice : in_slices({whole}, 1)) {
        const std::int64_t width = slice.parameters[0] & 0xffff;
        expect((slice.parameters[0] >> 16) * width == next && slice.work < 1.1);
        expect(slice.grid[0] == width || slice.grid[1] == 1);
        next += std::int64_t{slice.grid[0]} * slice.grid[1];
      }
      expect(next >= whole.workgroups && next < whole.workgroups + rows);
    }
  }
}

void measured_rate() {
  Runtime& runtime = open_runtime();
  const double assumed = runtime.pace.most_work();
  cast(runtime, irregular(runtime, {1000}), DType::float32);
  expect(runtime.pace.most_work() == assumed);
  cast(runtime, irregular(runtime, {1 << 20}), DType::float32);
  const double measured = runtime.pace.most_work();
  expect(measured != assumed && measured > 0 && std::isfinite(measured));
}

// On imagined devices, whose submissions wait, and which another program may hold at first.
void rate_is_found_despite_waits() {
  for (const double rate : {3e9, 4e11, 6e13}) {
    for (const double wait : {2e-5, 2e-3, 16e-3}) {
      double share = 0.01;
      Pace pace([&](DType dtype, std::int64_t workgroups) {
        const double operations = 8e6 * static_cast<double>(workgroups);
        const double speed = rate * share / (dtype == DType::float64 ? 8 : 1);
        return Pace::Trial{operations, wait + operations / speed};
      });
      pace.prepare_for(1e15);
      share = 1;
      pace.prepare_for(1e15);
      expect(pace.peak_rate() > 0.8 * rate && pace.peak_rate() <= rate);
      expect(std::abs(pace.work_of_float64(1e15) / 8e15 - 1) < 0.25);
    }
  }
}

void tiles_follow_the_adapter() {
  if (adapters()[0].is_nvidia()) throw Skip{"the tiles' rates on NVIDIA's cards are known"};
  Runtime& runtime = open_runtime();
  // They are empty unless all tiles give the same bits.
  const std::vector<Tile> tiles{{128, 128, 2, 2}, {64, 64, 1, 2}, {32, 32},
                                {16, 128},        {128, 16},      {16, 16}};
  expect(measure_tiles(runtime, tiles).size() == tiles.size());

  std::call_once(runtime.tiles_measured, [] {});
  const auto choose = [&](const std::vector<double>& rates, std::int64_t side) {
    runtime.tile_rates = rates;
    return choose_tiling(runtime, DType::float32, {1, side, side, 8 * side}, Fetch::gathered);
  };
  const Tiling large = choose({9, 2, 1}, 1024);
  const Tiling small = choose({1, 2, 9}, 1024);
  expect(large.tile.rows == 128 && small.tile.rows == 32 && large.chunk == small.chunk);
  expect(choose({9, 2, 1}, 128).tile.rows == choose({1, 2, 9}, 128).tile.rows);
}

}  // namespace

Tests pace_tests() {
  return {{"bounded_submissions", bounded_submissions},
          {"sliced_dispatches", sliced_dispatches},
          {"slices_cover_the_grid", slices_cover_the_grid},
          {"measured_rate", measured_rate},
          {"rate_is_found_despite_waits", rate_is_found_despite_waits},
          {"tiles_follow_the_adapter", tiles_follow_the_adapter}};
}

}  // namespace nk::wgpu
