#include <array>
#include <bit>
#include <limits>

#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"
#include "core/dtype_visit.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kSearchTileElements = 1 << 10;
// Searches that halve their ranges in step, with no branch, so that their loads overlap.
constexpr std::int64_t kSearchesInStep = 64;

template <class T>
struct Strided {
  T* data;
  std::int64_t step;

  T& operator[](std::int64_t i) const { return data[i * step]; }
};

// Counts the entries below each value, or up to it. The table's NaNs are above all, and a value
// must not be NaN.
template <bool kRight, class T>
void bisect(std::int64_t* __restrict places, const T* __restrict values, std::int64_t count,
            Strided<const T> table, std::int64_t length) {
  std::fill_n(places, count, 0);
  // The result is at least `place`, and less than `place + candidates`.
  for (std::int64_t candidates = length + 1; candidates > 1;) {
    const std::int64_t half = candidates / 2;
    const std::int64_t jump = half * table.step;
    const T* const probes = &table[half - 1];
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      const T entry = probes[places[i]];
      places[i] += jump & -std::int64_t{kRight ? entry <= values[i] : entry < values[i]};
    }
    candidates -= half;
  }
  if (table.step == 1) return;
  for (std::int64_t i = 0; i < count; ++i) places[i] /= table.step;
}

// Whether the values never fall from `previous` on, which rules out NaN.
template <class T>
bool keep_rising(T previous, const T* values, std::int64_t count) {
  bool rises = previous <= values[0];
  for (std::int64_t i = 1; i < count; ++i) rises &= values[i - 1] <= values[i];
  return rises;
}

// How many entries from `first` on must be searched for values up to `largest`, by doubling.
template <class T>
std::int64_t gallop(Strided<const T> table, std::int64_t first, std::int64_t length, T largest) {
  std::int64_t count = 1;
  while (first + count < length && table[first + count] <= largest) count *= 2;
  return std::min(count, length - first);
}

template <class T>
void search_line(Strided<std::int64_t> output, const std::byte* value_data, std::int64_t value_step,
                 std::int64_t count, const std::byte* table_data, std::int64_t table_step,
                 std::int64_t length, bool right) {
  const Strided<const T> values{reinterpret_cast<const T*>(value_data), value_step};
  // A table of one repeated entry is searched as that entry alone.
  const Strided<const T> table{reinterpret_cast<const T*>(table_data),
                               table_step == 0 ? 1 : table_step};
  const std::int64_t repeats = table_step == 0 ? std::exchange(length, 1) : 1;
  std::int64_t place_of_nan = right ? length : -1;
  std::array<T, kSearchesInStep> sought;
  std::array<std::int64_t, kSearchesInStep> places;
  for (std::int64_t start = 0; start < count; start += kSearchesInStep) {
    const std::int64_t size = std::min(kSearchesInStep, count - start);
    const T previous = start > 0 ? sought.back() : T{};
    for (std::int64_t i = 0; i < size; ++i) sought[i] = values[start + i];
    // Rising values, such as a grid's, lie just past the ones before.
    const bool rises = start > 0 && keep_rising(previous, sought.data(), size);
    const std::int64_t first = rises ? places.back() : 0;
    (right ? bisect<true, T>
           : bisect<false, T>)(places.data(), sought.data(), size,
                               {table.data + first * table.step, table.step},
                               rises ? gallop(table, first, length, sought[size - 1]) : length);
    for (std::int64_t i = 0; i < size; ++i) {
      places[i] += first;
      if (sought[i] != sought[i]) [[unlikely]] {
        const T infinity = std::numeric_limits<T>::infinity();
        if (place_of_nan < 0) bisect<true>(&place_of_nan, &infinity, 1, table, length);
        places[i] = place_of_nan;
      }
      output[start + i] = places[i] * repeats;
    }
  }
}

class SearchKernel final : public Kernel {
 public:
  SearchKernel(const Search& search, const Operation& operation)
      : right_(search.right),
        length_(operation.inputs[1].shape[0]),
        table_step_(operation.inputs[1].strides[0]) {
    const Operand& output = operation.outputs[0];
    const Operand& values = operation.inputs[0];
    search_ = visit_as<float, double, std::int32_t, std::int64_t, std::uint32_t, std::uint64_t>(
        "searchsorted on the cpu", values.dtype,
        []<class T>(std::type_identity<T>) { return &search_line<T>; });
    // Lines run along the last axis, unless it is too short to fill a step and another is longer.
    int axis = static_cast<int>(output.shape.size()) - 1;
    if (output.shape[axis] < kSearchesInStep / 4)
      axis = static_cast<int>(std::ranges::max_element(output.shape) - output.shape.begin());
    output_step_ = output.strides[axis];
    value_step_ = values.strides[axis];
    // The table does not follow the grid.
    Operation walked = operation;
    walked.inputs[1].strides = {0};
    grid_ = TileGrid(walked, output.shape, 0, static_cast<int>(output.shape.size()), {},
                     {axis, kSearchTileElements});
    const auto steps = static_cast<std::int64_t>(std::bit_width<std::uint64_t>(length_));
    runs_ = Runs(grid_.count(), output.size() * 3 * (steps + 1));
  }

  void launch(const Arguments& arguments) const override {
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses addresses = addresses_of(arguments);
        const std::int64_t count = grid_.locate(tile, addresses).columns;
        search_({reinterpret_cast<std::int64_t*>(addresses[0]), output_step_}, addresses[1],
                value_step_, count, addresses[2], table_step_, length_, right_);
      }
    });
  }

 private:
  bool right_;
  std::int64_t length_;
  std::int64_t table_step_;
  decltype(&search_line<float>) search_;
  std::int64_t output_step_;
  std::int64_t value_step_;
  TileGrid grid_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Search& search, const Operation& operation) {
  return std::make_unique<SearchKernel>(search, operation);
}

}  // namespace nk::cpu
