#include <algorithm>

#include "backends/cpu/conv/routines.h"
#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/simd/math.h"

namespace nk::cpu::NK_ISA {
namespace {

constexpr int kTilePixels = 4;

// Only this row of taps reads what the pixels above have not, so only it is fetched ahead.
std::int64_t fresh_row(const StencilRun& run) {
  return (run.taps[0] - 1) * std::max<std::int64_t>(run.tap_steps[0], 0);
}

template <class T, int kPixels, int kVectors>
[[gnu::always_inline]] inline void apply_tile(const StencilRun& run, std::int64_t pixel,
                                              std::int64_t channel) {
  const auto [rows, columns] = run.taps;
  const std::int64_t step = run.image.row_stride;
  const T* image = reinterpret_cast<const T*>(run.image.data) + pixel * step + channel;
  const T* weights = reinterpret_cast<const T*>(run.weights.data) + channel;
  const T* bias = reinterpret_cast<const T*>(run.bias) + channel;
  const Rows<T> output =
      Rows<T>{reinterpret_cast<T*>(run.output.data), run.output.row_stride}.from(pixel, channel);
  Vec<T> sums[kPixels][kVectors];
  NK_UNROLL for (int i = 0; i < kPixels; ++i) {
    prefetch(image, fresh_row(run) + (2 * kPixels + i) * step);
    prefetch(output.data, (2 * kPixels + i) * output.step);
    NK_UNROLL for (int j = 0; j < kVectors; ++j) {
      sums[i][j] = Vec<T>::load_unaligned(bias + j * kLanes<T>);
    }
  }
  NK_NO_UNROLL for (std::int64_t r = 0; r < rows; ++r) {
    const T* place = image + r * run.tap_steps[0];
    const T* weight = weights + r * run.weights.row_stride;
    NK_NO_UNROLL for (std::int64_t s = 0; s < columns; ++s) {
      NK_UNROLL for (int j = 0; j < kVectors; ++j) {
        const Vec<T> factor = Vec<T>::load_unaligned(weight + j * kLanes<T>);
        NK_UNROLL for (int i = 0; i < kPixels; ++i) {
          const Vec<T> values = Vec<T>::load_unaligned(place + i * step + j * kLanes<T>);
          sums[i][j] = xsimd::fma(factor, values, sums[i][j]);
        }
      }
      place += run.tap_steps[1];
      weight += run.weights.column_stride;
    }
  }
  NK_UNROLL for (int i = 0; i < kPixels; ++i) {
    NK_UNROLL for (int j = 0; j < kVectors; ++j) {
      (run.rectifies ? math::relu(sums[i][j]) : sums[i][j])
          .store_unaligned(output[i] + j * kLanes<T>);
    }
  }
}

// The last tile along each axis may overlap the one before.
template <class T, int kPixels, int kVectors>
void apply_tiles(const StencilRun& given) {
  constexpr std::int64_t kChannels = kVectors * kLanes<T>;
  // A copy, which the stores cannot alias.
  const StencilRun run = given;
  for (std::int64_t pixel = 0; pixel < run.pixels; pixel += kPixels) {
    for (std::int64_t channel = 0; channel < run.channels; channel += kChannels) {
      apply_tile<T, kPixels, kVectors>(run, std::min(pixel, run.pixels - kPixels),
                                       std::min(channel, run.channels - kChannels));
    }
  }
}

template <class T, int kPixels>
[[gnu::always_inline]] inline void sum_tiles(const StencilRun& run, std::int64_t pixel) {
  const auto [rows, columns] = run.taps;
  const std::int64_t step = run.image.row_stride;
  for (std::int64_t lane = 0; lane < run.channels; lane += kLanes<T>) {
    const std::int64_t channel = std::min(lane, run.channels - kLanes<T>);
    const T* image = reinterpret_cast<const T*>(run.image.data) + pixel * step + channel;
    const Rows<T> output =
        Rows<T>{reinterpret_cast<T*>(run.output.data), run.output.row_stride}.from(pixel, channel);
    Vec<T> factors[kPixels];
    NK_UNROLL for (int i = 0; i < kPixels; ++i) {
      prefetch(image, fresh_row(run) + (2 * kPixels + i) * step);
      prefetch(output.data, (2 * kPixels + i) * output.step);
      factors[i] = Vec<T>::load_unaligned(output[i]);
    }
    NK_NO_UNROLL for (std::int64_t r = 0; r < rows; ++r) {
      const T* place = image + r * run.tap_steps[0];
      T* weight = reinterpret_cast<T*>(run.weights.data) + r * run.weights.row_stride + lane;
      NK_NO_UNROLL for (std::int64_t s = 0; s < columns; ++s) {
        Vec<T> sum = Vec<T>::load_unaligned(weight);
        NK_UNROLL for (int i = 0; i < kPixels; ++i) {
          sum = xsimd::fma(factors[i], Vec<T>::load_unaligned(place + i * step), sum);
        }
        sum.store_unaligned(weight);
        place += run.tap_steps[1];
        weight += run.weights.column_stride;
      }
    }
  }
}

}  // namespace

template <class T>
void sum_stencil(const StencilRun& given) {
  // A copy, which the stores cannot alias.
  const StencilRun run = given;
  std::int64_t pixel = 0;
  for (; pixel + kTileRows <= run.pixels; pixel += kTileRows) sum_tiles<T, kTileRows>(run, pixel);
  for (; pixel < run.pixels; ++pixel) sum_tiles<T, 1>(run, pixel);
}

template <class T>
void apply_stencil(const StencilRun& run) {
  const bool is_wide = run.channels >= 2 * kLanes<T>;
  if (run.pixels < kTilePixels) return (is_wide ? apply_tiles<T, 1, 2> : apply_tiles<T, 1, 1>)(run);
  (is_wide ? apply_tiles<T, kTilePixels, 2> : apply_tiles<T, kTilePixels, 1>)(run);
}

template void sum_stencil<float>(const StencilRun&);
template void sum_stencil<double>(const StencilRun&);
template void apply_stencil<float>(const StencilRun&);
template void apply_stencil<double>(const StencilRun&);

}  // namespace nk::cpu::NK_ISA
