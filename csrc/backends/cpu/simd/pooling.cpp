#include <algorithm>
#include <array>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/prefetch.h"
#include "backends/cpu/simd/primitives.h"
#include "core/dtype_visit.h"

namespace nk::cpu::NK_ISA {
namespace {

// The places of a window along one axis that lie in the image.
struct Span {
  std::int64_t first;
  std::int64_t count;
  // What an average divides by.
  std::int64_t divisor;
};

Span span_of(const Pooling& pooling, int axis, std::int64_t extent, std::int64_t position) {
  const std::int64_t padding = pooling.window.padding[axis];
  const std::int64_t start = position * pooling.window.stride[axis] - padding;
  const std::int64_t end = std::min(start + pooling.size[axis], extent + padding);
  const std::int64_t first = std::max<std::int64_t>(start, 0);
  const std::int64_t count = std::min(end, extent) - first;
  return {first, count, pooling.mode == Pooling::Mode::average ? count : end - start};
}

// A window in a band.
template <class T>
struct Patch {
  T* data;
  std::int64_t row_stride;
  std::int64_t pixel_stride;

  Patch(const ImageBand& band, std::int64_t row, std::int64_t column, std::int64_t channel)
      : data(reinterpret_cast<T*>(band.data) + (row - band.first_row) * band.row_stride +
             column * band.pixel_stride + channel),
        row_stride(band.row_stride),
        pixel_stride(band.pixel_stride) {}
  T* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * pixel_stride;
  }
};

// The channels that are pooled at once: some whole vectors, or the first `count` lanes of one.
template <class T, int kCount, bool kIsPartial = false>
struct Channels {
  static constexpr int kVectors = kCount;
  std::int64_t first;
  std::int64_t count = 0;

  Vec<T> load(const T* pixel, int i) const {
    return kIsPartial ? load_first(pixel, count) : Vec<T>::load_unaligned(pixel + i * kLanes<T>);
  }
  void store(T* pixel, int i, Vec<T> value) const {
    kIsPartial ? store_first(pixel, value, count) : value.store_unaligned(pixel + i * kLanes<T>);
  }
  void add(T* pixel, int i, Vec<T> value) const { store(pixel, i, load(pixel, i) + value); }
  static void each_vector(auto body) {
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) body(i);
  }
};

template <class T, class C>
std::array<Vec<T>, C::kVectors> maxima(Patch<T> window, Span rows, Span columns, C channels) {
  std::array<Vec<T>, C::kVectors> best;
  std::array<Mask<T>, C::kVectors> has_nan;
  C::each_vector([&](int i) {
    best[i] = -kInfinity<T>;
    has_nan[i] = Mask<T>(false);
  });
  for (std::int64_t row = 0; row < rows.count; ++row) {
    for (std::int64_t column = 0; column < columns.count; ++column) {
      C::each_vector([&](int i) {
        const Vec<T> value = channels.load(window.at(row, column), i);
        best[i] = larger(value, best[i]);
        has_nan[i] = has_nan[i] | xsimd::isnan(value);
      });
    }
  }
  C::each_vector([&](int i) { best[i] = xsimd::select(has_nan[i], Vec<T>(kNan<T>), best[i]); });
  return best;
}

// Each of these handles the window of the `pooled` pixel.
struct Max {
  template <class T, class C>
  static void run(const PoolingBands& bands, T* pooled, Span rows, Span columns, C channels) {
    const Patch<T> window(bands.image, rows.first, columns.first, channels.first);
    const auto best = maxima(window, rows, columns, channels);
    C::each_vector([&](int i) { channels.store(pooled, i, best[i]); });
  }
};

struct Average {
  template <class T, class C>
  static void run(const PoolingBands& bands, T* pooled, Span rows, Span columns, C channels) {
    const Patch<T> window(bands.image, rows.first, columns.first, channels.first);
    // Rows are summed apart, which keeps a large window's error small.
    std::array<Vec<T>, C::kVectors> total;
    C::each_vector([&](int i) { total[i] = T(0); });
    for (std::int64_t row = 0; row < rows.count; ++row) {
      std::array<Vec<T>, C::kVectors> sum;
      C::each_vector([&](int i) { sum[i] = channels.load(window.at(row, 0), i); });
      for (std::int64_t column = 1; column < columns.count; ++column) {
        C::each_vector([&](int i) { sum[i] += channels.load(window.at(row, column), i); });
      }
      C::each_vector([&](int i) { total[i] += sum[i]; });
    }
    const auto divisor = static_cast<T>(rows.divisor * columns.divisor);
    C::each_vector([&](int i) { channels.store(pooled, i, total[i] / divisor); });
  }
};

// The rows of a window that lie in a band.
Span within(Span rows, const ImageBand& band) {
  const std::int64_t first = std::max(rows.first, band.first_row);
  return {first, std::min(rows.first + rows.count, band.end_row) - first, rows.divisor};
}

struct AverageGradient {
  template <class T, class C>
  static void run(const PoolingBands& bands, T* pooled, Span rows, Span columns, C channels) {
    const auto divisor = static_cast<T>(rows.divisor * columns.divisor);
    std::array<Vec<T>, C::kVectors> share;
    C::each_vector([&](int i) { share[i] = channels.load(pooled, i) / divisor; });
    rows = within(rows, bands.gradient);
    const Patch<T> target(bands.gradient, rows.first, columns.first, channels.first);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      for (std::int64_t column = 0; column < columns.count; ++column) {
        C::each_vector([&](int i) { channels.add(target.at(row, column), i, share[i]); });
      }
    }
  }
};

struct MaxGradient {
  template <class T, class C>
  static void run(const PoolingBands& bands, T* pooled, Span rows, Span columns, C channels) {
    const Patch<T> window(bands.image, rows.first, columns.first, channels.first);
    const auto best = maxima(window, rows, columns, channels);
    const Span owned = within(rows, bands.gradient);
    const Patch<T> target(bands.gradient, owned.first, columns.first, channels.first);
    const std::int64_t skipped = owned.first - rows.first;

    // A lane's gradient becomes 0 once a place has taken it, even a place in another band.
    std::array<Vec<T>, C::kVectors> left;
    Mask<T> has_nan(false);
    C::each_vector([&](int i) {
      left[i] = channels.load(pooled, i);
      has_nan = has_nan | xsimd::isnan(best[i]);
    });
    const auto offer = [&](std::int64_t row, std::int64_t column, bool is_owned, auto takes) {
      C::each_vector([&](int i) {
        const Mask<T> is_taken = takes(channels.load(window.at(row, column), i), best[i]);
        const Vec<T> taken = xsimd::select(is_taken, left[i], Vec<T>(T(0)));
        left[i] ^= taken;
        if (is_owned) channels.add(target.at(row - skipped, column), i, taken);
      });
    };
    const std::int64_t end = skipped + owned.count;
    for (std::int64_t row = 0; row < end; ++row) {
      for (std::int64_t column = 0; column < columns.count; ++column) {
        offer(row, column, row >= skipped, [](Vec<T> value, Vec<T> most) { return value == most; });
      }
    }
    if (!xsimd::any(has_nan)) return;
    for (std::int64_t row = rows.count - 1; row >= skipped; --row) {
      for (std::int64_t column = columns.count - 1; column >= 0; --column) {
        offer(row, column, row < end, [](Vec<T> value, Vec<T>) { return xsimd::isnan(value); });
      }
    }
  }
};

template <class T>
void clear_row(const PoolingBands& bands, std::int64_t row) {
  const Patch<T> line(bands.gradient, row, 0, 0);
  const std::int64_t width = bands.image_size[1];
  if (line.pixel_stride == bands.channels) {
    std::fill_n(line.data, width * bands.channels, T(0));
  } else {
    for (std::int64_t i = 0; i < width; ++i) std::fill_n(line.at(0, i), bands.channels, T(0));
  }
}

// Windows read a line from each of several wide pixels in turn, which the hardware's prefetcher
// does not follow. So each line of results asks for its share of the rows that the next windows
// add.
template <class T>
class RowFetcher {
 public:
  RowFetcher(const Pooling& pooling, const ImageBand& band, std::int64_t channels, Span rows) {
    const auto [down, across] = pooling.window.stride;
    const bool reads_all = down <= pooling.size[0] && across <= pooling.size[1];
    if (band.pixel_stride != channels || channels < kWidePixel) return;
    if (!reads_all || std::max(down, across) > kLongestStride) return;
    data_ = reinterpret_cast<const T*>(band.data);
    next_ = (rows.first + rows.count - band.first_row) * band.row_stride;
    share_ = down * across * kLine;
  }

  void advance() {
    prefetch_run(data_, next_, share_);
    next_ += share_;
  }

 private:
  static constexpr std::int64_t kLine = kCacheLine / sizeof(T);
  static constexpr std::int64_t kWidePixel = 4 * kLine;
  // Longer strides would ask for more than the L2 cache holds.
  static constexpr std::int64_t kLongestStride = 3;

  const T* data_ = nullptr;
  std::int64_t next_ = 0;
  std::int64_t share_ = 0;
};

template <class T, class Rule>
[[gnu::flatten]] void pool(const Pooling& geometry, const PoolingBands& given) {
  // Copies, which the compiler knows that no store changes.
  const Pooling pooling = geometry;
  const PoolingBands bands = given;
  constexpr int kLine = kWidestVectorBytes / sizeof(Vec<T>);
  // A gradient's rows are cleared as late as can be, so that they are still in the cache.
  std::int64_t cleared = bands.gradient.first_row;
  const auto clear_until = [&](std::int64_t end) {
    for (; cleared < std::min(end, bands.gradient.end_row); ++cleared) clear_row<T>(bands, cleared);
  };
  for (std::int64_t row = bands.pooled.first_row; row < bands.pooled.end_row; ++row) {
    const Span rows = span_of(pooling, 0, bands.image_size[0], row);
    clear_until(rows.first + rows.count);
    RowFetcher<T> image(pooling, bands.image, bands.channels, rows);
    RowFetcher<T> gradient(pooling, bands.gradient, bands.channels, rows);
    for (std::int64_t column = 0; column < bands.pooled_width; ++column) {
      const Span columns = span_of(pooling, 1, bands.image_size[1], column);
      T* pixel = Patch<T>(bands.pooled, row, column, 0).data;
      std::int64_t i = 0;
      for (; i + kLine * kLanes<T> <= bands.channels; i += kLine * kLanes<T>) {
        Rule::run(bands, pixel + i, rows, columns, Channels<T, kLine>{i});
        image.advance();
        gradient.advance();
      }
      for (; kLine > 1 && i + kLanes<T> <= bands.channels; i += kLanes<T>) {
        Rule::run(bands, pixel + i, rows, columns, Channels<T, 1>{i});
      }
      if (i < bands.channels) {
        Rule::run(bands, pixel + i, rows, columns, Channels<T, 1, true>{i, bands.channels - i});
      }
    }
  }
  clear_until(bands.gradient.end_row);
}

template <class T>
PoolingFunction function_for(const Pooling& pooling) {
  if (pooling.mode == Pooling::Mode::max) {
    return pooling.backward ? pool<T, MaxGradient> : pool<T, Max>;
  }
  return pooling.backward ? pool<T, AverageGradient> : pool<T, Average>;
}

}  // namespace

PoolingFunction find_pooling(const Pooling& pooling, DType dtype) {
  return visit_as<float, double>("pooling on the cpu", dtype, [&]<class T>(std::type_identity<T>) {
    return function_for<T>(pooling);
  });
}

}  // namespace nk::cpu::NK_ISA
