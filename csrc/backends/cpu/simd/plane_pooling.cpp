#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/prefetch.h"
#include "core/dtype_visit.h"

// The gradient of a max pool that halves the width, with vectors along the rows of one channel. It
// notes which place wins each window, and each pixel then collects from the windows that it won.
namespace nk::cpu::NK_ISA {
namespace {

// Rows are short, so wider vectors would mostly hang over their ends.
constexpr int kBytes = std::min(kNativeBytes, 32);

template <class T, int kWidth, int kPadding>
class PlaneMaxGradient {
 public:
  static void run(const Pooling& pooling, const PoolingBands& bands) {
    if constexpr (kWidth == 2 && kPadding == 0) {
      if (has_whole_squares(pooling, bands)) return run_squares(bands);
    }
    const PlaneMaxGradient gradient(pooling, bands);
    gradient.split_image() ? gradient.find_winners<true>() : gradient.find_winners<false>();
    gradient.collect();
  }

 private:
  using V = Native<T, kBytes>;
  static constexpr std::int64_t kLanes = kBytes / sizeof(T);
  static constexpr auto kEachLane = std::make_index_sequence<kLanes>();
  static constexpr T kLowest = -std::numeric_limits<T>::infinity();

  PlaneMaxGradient(const Pooling& pooling, const PoolingBands& bands)
      : bands_(bands),
        height_(pooling.size[0]),
        stride_(pooling.window.stride[0]),
        padding_(pooling.window.padding[0]),
        pitch_(round_up(bands.image_size[1] / 2 + 2, kLanes) + kLanes),
        workspace_((2 * (rows_in(bands.image) + rows_in(bands.pooled)) * pitch_ + kLanes) *
                   sizeof(T)) {}

  static std::int64_t rows_in(const ImageBand& band) { return band.end_row - band.first_row; }
  static T* row_of(const ImageBand& band, std::int64_t row) {
    return reinterpret_cast<T*>(band.data) + (row - band.first_row) * band.row_stride;
  }

  static bool has_whole_squares(const Pooling& pooling, const PoolingBands& bands) {
    return pooling.size[0] == 2 && pooling.window.stride[0] == 2 &&
           pooling.window.padding[0] == 0 && 2 * bands.pooled_width == bands.image_size[1] &&
           2 * bands.pooled.first_row == bands.gradient.first_row &&
           2 * bands.pooled.end_row == bands.gradient.end_row;
  }

  // Windows that tile the band need no notes: each writes its own four pixels.
  static void run_squares(const PoolingBands& given) {
    const PoolingBands bands = given;
    for (std::int64_t row = bands.pooled.first_row; row < bands.pooled.end_row; ++row) {
      for (std::int64_t next = 0; next < bands.pooled_width; next += kLanes) {
        const std::int64_t i = std::min(next, bands.pooled_width - kLanes);
        V best = kLowest - V{};
        V winner{};
        for (int line = 0; line < 2; ++line) {
          const T* pixels = row_of(bands.image, 2 * row + line) + 2 * i;
          const auto front = load_as<V>(pixels);
          const auto back = load_as<V>(pixels + kLanes);
          const std::array<V, 2> values{deinterleave<0>(front, back, kEachLane),
                                        deinterleave<1>(front, back, kEachLane)};
          for (int tap = 0; tap < 2; ++tap) {
            const auto wins = (values[tap] > best) | (values[tap] != values[tap]);
            winner = wins ? static_cast<T>(2 * line + tap) - V{} : winner;
            best = wins ? values[tap] : best;
          }
        }
        // As a sum from zero, like any other gradient.
        const V gradient = load_as<V>(row_of(bands.pooled, row) + i) + V{};
        for (int line = 0; line < 2; ++line) {
          const V even = winner == static_cast<T>(2 * line) ? gradient : V{};
          const V odd = winner == static_cast<T>(2 * line + 1) ? gradient : V{};
          T* pixels = row_of(bands.gradient, 2 * row + line) + 2 * i;
          store_to(pixels, interleave<0>(even, odd, kEachLane));
          store_to(pixels + kLanes, interleave<kLanes / 2>(even, odd, kEachLane));
        }
      }
    }
  }

  // The workspace holds pairs of lines, each with room for an element before its first. An image
  // row's are its even and odd columns, and a pooled row's are its winners and their gradients.
  T* lines(std::int64_t pair) const {
    return reinterpret_cast<T*>(workspace_.data()) + kLanes + 2 * pair * pitch_;
  }
  T* image_lines(std::int64_t row) const { return lines(row - bands_.image.first_row); }
  T* pooled_lines(std::int64_t row) const {
    return lines(rows_in(bands_.image) + row - bands_.pooled.first_row);
  }

  // Keeps memory busy during the arithmetic. Rows past a band are as a rule those of the next one.
  void fetch_rows(const ImageBand& band, std::int64_t first, std::int64_t count) const {
    prefetch_run(reinterpret_cast<const T*>(band.data), (first - band.first_row) * band.row_stride,
                 count * std::min(band.row_stride, bands_.image_size[1]));
  }

  static void each_tap(auto body) {
#pragma GCC unroll 3
    for (int tap = 0; tap < kWidth; ++tap) body(tap, (tap - kPadding) & 1, (tap - kPadding) >> 1);
  }

  // Returns whether it holds a NaN.
  bool split_image() const {
    // Wider shuffles would cross lanes.
    using Narrow = Native<T, 16>;
    constexpr std::int64_t kNarrowLanes = sizeof(Narrow) / sizeof(T);
    auto numbers = Narrow{} == 0;
    const std::int64_t pitch = pitch_;
    const std::int64_t width = bands_.image_size[1];
    const std::int64_t pairs = width / 2;
    for (std::int64_t row = bands_.image.first_row; row < bands_.image.end_row; ++row) {
      const T* pixels = row_of(bands_.image, row);
      T* even = image_lines(row);
      T* odd = even + pitch;
      const auto split = [&](std::int64_t i) {
        const auto front = load_as<Narrow>(pixels + 2 * i);
        const auto back = load_as<Narrow>(pixels + 2 * i + kNarrowLanes);
        store_to(even + i, deinterleave<0>(front, back, std::make_index_sequence<kNarrowLanes>()));
        store_to(odd + i, deinterleave<1>(front, back, std::make_index_sequence<kNarrowLanes>()));
        numbers &= (front == front) & (back == back);
      };
      for (std::int64_t i = 0; i + kNarrowLanes < pairs; i += kNarrowLanes) split(i);
      split(pairs - kNarrowLanes);
      store_to(even + pairs, kLowest - V{});
      store_to(odd + pairs, kLowest - V{});
      odd[-1] = kLowest;
      if (width % 2 == 0) continue;
      const T last = even[pairs] = pixels[width - 1];
      numbers &= last - Narrow{} == last;
    }
    const auto words = load_as<std::array<std::uint64_t, 2>>(&numbers);
    return ~(words[0] & words[1]) != 0;
  }

  // A window's places are numbered row by row. The padding never wins.
  template <bool kHasNan>
  void find_winners() const {
    const std::int64_t pitch = pitch_;
    const std::int64_t windows = bands_.pooled_width;
    for (std::int64_t row = bands_.pooled.first_row; row < bands_.pooled.end_row; ++row) {
      const std::int64_t top = row * stride_ - padding_;
      const std::int64_t first = std::max<std::int64_t>(top, 0);
      const std::int64_t count = std::min(top + height_, bands_.image_size[0]) - first;
      const V first_place = static_cast<T>((first - top) * kWidth) - V{};
      const T* image = image_lines(first);
      const T* gradients = row_of(bands_.pooled, row);
      T* winners = pooled_lines(row);
      fetch_rows(bands_.gradient, first, std::min(stride_, height_));
      fetch_rows(bands_.pooled, row + rows_in(bands_.pooled), 1);
      const std::int64_t last = std::max<std::int64_t>(windows - kLanes, 0);
      for (std::int64_t next = 0; next < windows; next += kLanes) {
        const std::int64_t i = std::min(next, last);
        V best = kLowest - V{};
        V place = first_place;
        V winner = i == 0 ? first_place + V{kPadding} : first_place;
        for (std::int64_t line = 0; line < count; ++line) {
          each_tap([&](int tap, int phase, int shift) {
            const V value = load_as<V>(image + (2 * line + phase) * pitch + i + shift);
            const auto wins = kHasNan ? (value > best) | (value != value) : value > best;
            winner = wins ? place + static_cast<T>(tap) : winner;
            best = kHasNan ? (wins ? value : best) : (best > value ? best : value);
          });
          place += kWidth;
        }
        store_to(winners + i, winner);
        if (windows >= kLanes) store_to(winners + pitch + i, load_as<V>(gradients + i));
      }
      if (windows < kLanes) std::copy_n(gradients, windows, winners + pitch);
      winners[-1] = -1;
      store_to(winners + windows, -1 - V{});
    }
  }

  void collect() const {
    const std::int64_t pitch = pitch_;
    const std::int64_t width = bands_.image_size[1];
    const std::int64_t pairs = width / 2;
    // The windows over the row.
    std::int64_t first = bands_.pooled.first_row;
    std::int64_t end = first;
    for (std::int64_t row = bands_.gradient.first_row; row < bands_.gradient.end_row; ++row) {
      while (end < bands_.pooled.end_row && end * stride_ - padding_ <= row) ++end;
      while (first < end && first * stride_ - padding_ + height_ <= row) ++first;
      const T* top = pooled_lines(first);
      const V top_place = static_cast<T>((row + padding_ - first * stride_) * kWidth) - V{};
      const V step = static_cast<T>(std::min(stride_, height_) * kWidth) - V{};
      const auto gather = [&, count = end - first](std::int64_t i) {
        std::array<V, 2> sums{};
        V place = top_place;
        for (std::int64_t window = 0; window < count; ++window, place -= step) {
          each_tap([&](int tap, int phase, int shift) {
            const T* winners = top + 2 * window * pitch + i - shift;
            const V gradient = load_as<V>(winners + pitch);
            sums[phase] += load_as<V>(winners) == place + static_cast<T>(tap) ? gradient : V{};
          });
        }
        return sums;
      };
      fetch_rows(bands_.image, row + rows_in(bands_.gradient), 1);
      T* pixels = row_of(bands_.gradient, row);
      for (std::int64_t next = 0; next < pairs; next += kLanes) {
        const std::int64_t i = std::min(next, pairs - kLanes);
        const auto [even, odd] = gather(i);
        store_to(pixels + 2 * i, interleave<0>(even, odd, kEachLane));
        store_to(pixels + 2 * i + kLanes, interleave<kLanes / 2>(even, odd, kEachLane));
      }
      if (width % 2 != 0) pixels[width - 1] = gather(pairs + 1 - kLanes)[0][kLanes - 1];
    }
  }

  const PoolingBands bands_;
  // Of the windows, down the image.
  const std::int64_t height_;
  const std::int64_t stride_;
  const std::int64_t padding_;
  const std::int64_t pitch_;
  const Workspace workspace_;
};

template <class T>
PoolingFunction function_for(std::int64_t width, bool is_padded) {
  if (width == 2)
    return is_padded ? PlaneMaxGradient<T, 2, 1>::run : PlaneMaxGradient<T, 2, 0>::run;
  return is_padded ? PlaneMaxGradient<T, 3, 1>::run : PlaneMaxGradient<T, 3, 0>::run;
}

}  // namespace

// The image's rows must hold at least kWidestVectorBytes.
PoolingFunction find_plane_pooling(const Pooling& pooling, DType dtype) {
  const auto [height, width] = pooling.size;
  const std::int64_t padding = pooling.window.padding[1];
  if (pooling.mode != Pooling::Mode::max || !pooling.backward || pooling.window.stride[1] != 2 ||
      height > 3 || width < 2 || width > 3 || padding > 1) {
    return nullptr;
  }
  return visit_as<float, double>("pooling on the cpu", dtype, [&]<class T>(std::type_identity<T>) {
    return function_for<T>(pooling.size[1], padding == 1);
  });
}

}  // namespace nk::cpu::NK_ISA
