#include <algorithm>
#include <limits>

#include "backends/cpu/simd/exponential.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/logarithm.h"
#include "core/dtype_visit.h"

// Maxima start from the lowest finite value, so a stretch of -inf adds 0 to its line's sum. A whole
// line of it then divides 0 by 0, and NaN and +inf reach the sum by themselves.
namespace nk::cpu::NK_ISA {
namespace {

template <class T>
constexpr T kLowest = std::numeric_limits<T>::lowest();

template <class T>
T* row_of(Tile tile, std::int64_t row) {
  return reinterpret_cast<T*>(tile.data) + row * tile.row_stride;
}

// Accesses a whole vector, or the first `count` lanes of one.
template <class T>
struct Whole {
  Vec<T> load(const T* data) const { return Vec<T>::load_unaligned(data); }
  void store(T* data, Vec<T> value) const { value.store_unaligned(data); }
  Vec<T> or_else(Vec<T> value, T) const { return value; }
};

template <class T>
struct Partial {
  std::int64_t count;

  Vec<T> load(const T* data) const { return load_first(data, count); }
  void store(T* data, Vec<T> value) const { store_first(data, value, count); }
  Vec<T> or_else(Vec<T> value, T other) const {
    return xsimd::select(first_lanes<T>(count), value, Vec<T>(other));
  }
};

template <class T, class Body>
[[gnu::always_inline]] inline void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) body(i, Whole<T>{});
  if (i < count) body(i, Partial<T>{count - i});
}

// Kahan's sum. Its terms are never infinite here.
template <class T>
struct CompensatedSum {
  Vec<T> total{0};
  Vec<T> excess{0};

  void add(Vec<T> value) {
    const Vec<T> term = value - excess;
    const Vec<T> next = total + term;
    excess = (next - total) - term;
    total = next;
  }
};

// What turns x - max, or its exponential, into a result.
template <class T>
Vec<T> normalizer(const SoftmaxTile& tile, Vec<T> sum) {
  return tile.logarithm ? math::log(sum) : tile.alpha.as<T>() / sum;
}

template <class T>
struct AlongRows {
  static T maximum(const T* input, std::int64_t count) {
    Vec<T> even(kLowest<T>);
    Vec<T> odd = even;
    for (; count >= 2 * kLanes<T>; count -= 2 * kLanes<T>, input += 2 * kLanes<T>) {
      even = larger(Vec<T>::load_unaligned(input), even);
      odd = larger(Vec<T>::load_unaligned(input + kLanes<T>), odd);
    }
    for_each_vector<T>(count, [&](std::int64_t i, auto lanes) {
      even = larger(lanes.or_else(lanes.load(input + i), kLowest<T>), even);
    });
    return xsimd::reduce_max(larger(even, odd));
  }

  // Also stores the exponentials, unless `output` is null.
  static T sum(T* output, const T* input, std::int64_t count, T max) {
    constexpr std::int64_t kRun = 32 * kLanes<T>;
    CompensatedSum<T> sum;
    for (std::int64_t start = 0; start < count; start += kRun) {
      Vec<T> run(0);
      for_each_vector<T>(std::min(kRun, count - start), [&](std::int64_t i, auto lanes) {
        const Vec<T> x = lanes.or_else(lanes.load(input + start + i) - max, 0);
        const Vec<T> power = math::exp(x);
        if (output != nullptr) lanes.store(output + start + i, power);
        run += lanes.or_else(power, 0);
      });
      sum.add(run);
    }
    return xsimd::reduce_add(sum.total);
  }

  static void write(const SoftmaxTile& tile, std::int64_t row, T max, T sum, bool has_powers) {
    T* output = row_of<T>(tile.output, row);
    const T* input = row_of<T>(tile.input, row);
    const Vec<T> norm = normalizer(tile, Vec<T>(sum));
    const T alpha = tile.alpha.as<T>();
    const auto transform = [&](const T* source, const auto& function) {
      for_each_vector<T>(tile.columns, [&](std::int64_t i, auto lanes) {
        lanes.store(output + i, function(lanes.load(source + i)));
      });
    };
    if (tile.logarithm) {
      transform(input, [=](Vec<T> x) { return (x - max - norm) * alpha; });
    } else if (has_powers) {
      transform(output, [=](Vec<T> power) { return power * norm; });
    } else {
      transform(input, [=](Vec<T> x) { return math::exp(x - max) * norm; });
    }
  }

  [[gnu::flatten]] static void compute(const SoftmaxTile& tile) {
    // A pass at a time over several rows, so that short rows need not wait for their own results.
    constexpr std::int64_t kBatch = 16;
    for (std::int64_t first = 0; first < tile.rows; first += kBatch) {
      const std::int64_t count = std::min(kBatch, tile.rows - first);
      T maxima[kBatch];
      T sums[kBatch];
      for (std::int64_t i = 0; i < count; ++i) {
        maxima[i] = maximum(row_of<T>(tile.input, first + i), tile.columns);
      }
      for (std::int64_t i = 0; i < count; ++i) {
        sums[i] = sum(tile.logarithm ? nullptr : row_of<T>(tile.output, first + i),
                      row_of<T>(tile.input, first + i), tile.columns, maxima[i]);
      }
      for (std::int64_t i = 0; i < count; ++i) write(tile, first + i, maxima[i], sums[i], true);
    }
  }

  [[gnu::flatten]] static void measure(const SoftmaxTile& tile, LineStatistics statistics) {
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      const T* input = row_of<T>(tile.input, row);
      const T max = reinterpret_cast<T*>(statistics.maxima)[row] = maximum(input, tile.columns);
      reinterpret_cast<T*>(statistics.sums)[row] = sum(nullptr, input, tile.columns, max);
    }
  }

  [[gnu::flatten]] static void normalize(const SoftmaxTile& tile, LineStatistics statistics) {
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      write(tile, row, reinterpret_cast<T*>(statistics.maxima)[row],
            reinterpret_cast<T*>(statistics.sums)[row], false);
    }
  }
};

// Every pass walks along the rows, as memory does, with a strip's statistics in small arrays.
template <class T>
struct AlongColumns {
  static constexpr std::int64_t kStrip = 4096 / sizeof(T);

  // Calls body(column, lanes, input, output) for each vector of each row.
  template <class Body>
  static void sweep(const SoftmaxTile& tile, std::int64_t first_row, std::int64_t last_row,
                    const Body& body) {
    const std::int64_t columns = tile.columns;
    for (std::int64_t row = first_row; row < last_row; ++row) {
      const T* input = row_of<T>(tile.input, row);
      T* output = row_of<T>(tile.output, row);
      for_each_vector<T>(columns, [&](std::int64_t i, auto lanes) {
        body(static_cast<std::size_t>(i) / kLanes<T>, lanes, input + i, output + i);
      });
    }
  }

  struct Strip {
    SoftmaxTile tile;
    Vec<T> maxima[kStrip / kLanes<T>];
    Vec<T> sums[kStrip / kLanes<T>];

    Strip(const SoftmaxTile& whole, std::int64_t first) : tile(whole) {
      tile.input.data += first * sizeof(T);
      tile.output.data += first * sizeof(T);
      tile.columns = std::min(kStrip, whole.columns - first);
    }

    [[gnu::flatten, gnu::noinline]] void measure(bool keeps_powers) {
      const std::int64_t vectors = ceil_div(tile.columns, kLanes<T>);
      std::fill_n(maxima, vectors, Vec<T>(kLowest<T>));
      sweep(tile, 0, tile.rows, [this](std::size_t i, auto lanes, const T* input, T*) {
        maxima[i] = larger(lanes.load(input), maxima[i]);
      });
      constexpr std::int64_t kRun = 16;
      Vec<T> runs[kStrip / kLanes<T>];
      for (std::int64_t row = 0; row < tile.rows; row += kRun) {
        std::fill_n(runs, vectors, Vec<T>(0));
        sweep(tile, row, std::min(row + kRun, tile.rows),
              [&](std::size_t i, auto lanes, const T* input, T* output) {
                const Vec<T> power = math::exp(lanes.load(input) - maxima[i]);
                if (keeps_powers) lanes.store(output, power);
                runs[i] += power;
              });
        for (std::int64_t i = 0; i < vectors; ++i) sums[i] = row == 0 ? runs[i] : sums[i] + runs[i];
      }
    }

    [[gnu::flatten, gnu::noinline]] void write(bool has_powers) {
      Vec<T>* norms = sums;
      for (std::int64_t i = 0; i * kLanes<T> < tile.columns; ++i)
        norms[i] = normalizer(tile, sums[i]);
      const T alpha = tile.alpha.as<T>();
      if (tile.logarithm) {
        sweep(tile, 0, tile.rows, [&](std::size_t i, auto lanes, const T* input, T* output) {
          lanes.store(output, (lanes.load(input) - maxima[i] - norms[i]) * alpha);
        });
      } else if (has_powers) {
        sweep(tile, 0, tile.rows, [&](std::size_t i, auto lanes, const T*, T* output) {
          lanes.store(output, lanes.load(output) * norms[i]);
        });
      } else {
        sweep(tile, 0, tile.rows, [&](std::size_t i, auto lanes, const T* input, T* output) {
          lanes.store(output, math::exp(lanes.load(input) - maxima[i]) * norms[i]);
        });
      }
    }
  };

  static void compute(const SoftmaxTile& tile) {
    for (std::int64_t first = 0; first < tile.columns; first += kStrip) {
      Strip strip(tile, first);
      strip.measure(!tile.logarithm);
      strip.write(true);
    }
  }

  static void measure(const SoftmaxTile& tile, LineStatistics statistics) {
    for (std::int64_t first = 0; first < tile.columns; first += kStrip) {
      Strip strip(tile, first);
      strip.measure(false);
      const std::size_t bytes = strip.tile.columns * sizeof(T);
      std::memcpy(statistics.maxima + first * sizeof(T), strip.maxima, bytes);
      std::memcpy(statistics.sums + first * sizeof(T), strip.sums, bytes);
    }
  }

  static void normalize(const SoftmaxTile& tile, LineStatistics statistics) {
    for (std::int64_t first = 0; first < tile.columns; first += kStrip) {
      Strip strip(tile, first);
      for_each_vector<T>(strip.tile.columns, [&](std::int64_t i, auto lanes) {
        strip.maxima[i / kLanes<T>] =
            lanes.load(reinterpret_cast<T*>(statistics.maxima) + first + i);
        strip.sums[i / kLanes<T>] = lanes.load(reinterpret_cast<T*>(statistics.sums) + first + i);
      });
      strip.write(false);
    }
  }
};

template <class T>
void merge(LineStatistics statistics, std::int64_t lines, std::int64_t parts, std::int64_t stride) {
  for_each_vector<T>(lines, [&](std::int64_t i, auto lanes) {
    T* maxima = reinterpret_cast<T*>(statistics.maxima) + i;
    T* sums = reinterpret_cast<T*>(statistics.sums) + i;
    Vec<T> max(kLowest<T>);
    for (std::int64_t part = 0; part < parts; ++part) {
      max = larger(lanes.load(maxima + part * stride), max);
    }
    CompensatedSum<T> sum;
    for (std::int64_t part = 0; part < parts; ++part) {
      sum.add(lanes.load(sums + part * stride) *
              math::exp(lanes.load(maxima + part * stride) - max));
    }
    lanes.store(maxima, max);
    lanes.store(sums, sum.total);
  });
}

template <class T>
SoftmaxFunctions functions_of(bool lines_are_columns) {
  if (lines_are_columns) {
    return {AlongColumns<T>::compute, AlongColumns<T>::measure, merge<T>,
            AlongColumns<T>::normalize};
  }
  return {AlongRows<T>::compute, AlongRows<T>::measure, merge<T>, AlongRows<T>::normalize};
}

}  // namespace

SoftmaxFunctions find_softmax(DType dtype, bool lines_are_columns) {
  return visit_as<float, double>("softmax on the cpu", dtype, [&]<class T>(std::type_identity<T>) {
    return functions_of<T>(lines_are_columns);
  });
}

}  // namespace nk::cpu::NK_ISA
