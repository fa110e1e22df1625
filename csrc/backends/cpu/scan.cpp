#include <algorithm>
#include <array>
#include <cstdlib>

#include "backends/cpu/kernels.h"
#include "backends/cpu/rules.h"
#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/tiles/tile_grid.h"

// A line is summed in short runs, which the processor overlaps, and a compensated total carries
// from each run to the next. Where lines are too few to share among threads, they are cut into
// parts: one pass totals each part, and a second starts each from the total of those before it.
// The other reductions take one element after another.

namespace nk::cpu {
namespace {

constexpr std::int64_t kRun = 8;
// Lines that lie side by side are summed together, if there are this many.
constexpr std::int64_t kFewestColumns = 8;
constexpr std::int64_t kMostColumns = 1024;
// Fewer groups of lines than this are worth a second pass.
constexpr std::int64_t kEnoughGroups = 16;
constexpr std::int64_t kMostTiles = 256;

// Some lines of an operand. Strides are in elements.
template <class T>
struct Lines {
  T* data;
  std::int64_t across;
  std::int64_t along;
};

template <class T>
struct ScanSegment {
  Lines<T> output;
  Lines<const T> input;
  std::int64_t count;
  std::int64_t length;
  // For each line, the result before this segment, which becomes that after it.
  T* carries;
};

template <class T, bool kWrites>
void scan_rows(const ScanSegment<T>& segment) {
  const auto [output, input, count, length, carries] = segment;
  for (std::int64_t line = 0; line < count; ++line) {
    const T* from = input.data + line * input.across;
    T* to = output.data + line * output.across;
    T total = carries[line];
    T excess{};
    const auto scan_run = [&](std::int64_t start, auto size) {
      const T base = corrected(total, excess);
      T sum = AddRule<T>::kIdentity;
      for (std::int64_t i = 0; i < size; ++i) {
        sum += from[(start + i) * input.along];
        if constexpr (kWrites) to[(start + i) * output.along] = base + sum;
      }
      add_to(total, excess, sum);
    };
    std::int64_t start = 0;
    for (; start + kRun <= length; start += kRun) {
      scan_run(start, std::integral_constant<std::int64_t, kRun>{});
    }
    if (start < length) scan_run(start, length - start);
    carries[line] = corrected(total, excess);
  }
}

// Calls body(j, j * stride), in a loop that vectorises for a stride of 1.
template <class Body>
void for_each_column(std::int64_t count, std::int64_t stride, const Body& body) {
  if (stride == 1) {
    for (std::int64_t j = 0; j < count; ++j) body(j, j);
  } else {
    for (std::int64_t j = 0; j < count; ++j) body(j, j * stride);
  }
}

// The arithmetic of scan_rows, on all lines in step.
template <class T, bool kWrites>
void scan_columns(const ScanSegment<T>& segment) {
  const std::int64_t count = segment.count;
  const Workspace workspace(3 * count * sizeof(T));
  T* const sums = reinterpret_cast<T*>(workspace.data());
  T* const totals = sums + count;
  T* const excesses = totals + count;
  T* const bases = segment.carries;
  std::copy_n(bases, count, totals);
  std::fill_n(excesses, count, T{});
  for (std::int64_t start = 0; start < segment.length; start += kRun) {
    std::fill_n(sums, count, AddRule<T>::kIdentity);
    for (std::int64_t i = start; i < std::min(start + kRun, segment.length); ++i) {
      const T* from = segment.input.data + i * segment.input.along;
      for_each_column(count, segment.input.across, [&](auto j, auto at) { sums[j] += from[at]; });
      if constexpr (kWrites) {
        T* to = segment.output.data + i * segment.output.along;
        for_each_column(count, segment.output.across,
                        [&](auto j, auto at) { to[at] = bases[j] + sums[j]; });
      }
    }
    for (std::int64_t j = 0; j < count; ++j) add_to(totals[j], excesses[j], sums[j]);
    for (std::int64_t j = 0; j < count; ++j) bases[j] = corrected(totals[j], excesses[j]);
  }
}

// Rule's numbers have T's size, and may be signed where T is not.
template <class Rule, class T>
T combined(T a, T b) {
  using Number = std::remove_const_t<decltype(Rule::kIdentity)>;
  return static_cast<T>(Rule::combine(static_cast<Number>(a), static_cast<Number>(b)));
}

template <class Rule, class T, bool kWrites>
void accumulate_rows(const ScanSegment<T>& segment) {
  const auto [output, input, count, length, carries] = segment;
  for (std::int64_t line = 0; line < count; ++line) {
    const T* from = input.data + line * input.across;
    T* to = output.data + line * output.across;
    T carry = carries[line];
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < length; ++i) {
      carry = combined<Rule>(carry, from[i * input.along]);
      if constexpr (kWrites) to[i * output.along] = carry;
    }
    carries[line] = carry;
  }
}

template <class Rule, class T, bool kWrites>
void accumulate_columns(const ScanSegment<T>& segment) {
  const std::int64_t count = segment.count;
  T* const carries = segment.carries;
  for (std::int64_t i = 0; i < segment.length; ++i) {
    const T* from = segment.input.data + i * segment.input.along;
    for_each_column(count, segment.input.across,
                    [&](auto j, auto at) { carries[j] = combined<Rule>(carries[j], from[at]); });
    if constexpr (kWrites) {
      T* to = segment.output.data + i * segment.output.along;
      for_each_column(count, segment.output.across, [&](auto j, auto at) { to[at] = carries[j]; });
    }
  }
}

template <class T>
struct ScanLoops {
  using Loop = void (*)(const ScanSegment<T>&);

  T identity;
  // The first of each only finds the carries, and is null if lines cannot be cut into parts.
  std::array<Loop, 2> rows;
  std::array<Loop, 2> columns;
  bool rounds = false;
};

template <class Rule, class T>
ScanLoops<T> accumulating_loops() {
  return {static_cast<T>(Rule::kIdentity),
          {accumulate_rows<Rule, T, false>, accumulate_rows<Rule, T, true>},
          {accumulate_columns<Rule, T, false>, accumulate_columns<Rule, T, true>}};
}

template <class T, class Signed>
ScanLoops<T> find_scan_loops(Reduction reduction) {
  if (reduction == Reduction::sum) {
    return {AddRule<T>::kIdentity,
            {scan_rows<T, false>, scan_rows<T, true>},
            {scan_columns<T, false>, scan_columns<T, true>},
            std::is_floating_point_v<T>};
  }
  if (reduction == Reduction::max) return accumulating_loops<ExtremeRule<Signed, true>, T>();
  if (reduction == Reduction::min) return accumulating_loops<ExtremeRule<Signed, false>, T>();
  if constexpr (std::is_floating_point_v<T>) {
    // A part's own product could overflow where the running product does not.
    return {1,
            {nullptr, accumulate_rows<MultiplyRule<T>, T, true>},
            {nullptr, accumulate_columns<MultiplyRule<T>, T, true>}};
  } else {
    return accumulating_loops<MultiplyRule<T>, T>();
  }
}

// A group is the lines of one tile, and a part is one tile's stretch of them. Integers are unsigned
// here, so that they wrap.
template <class T>
class ScanKernel final : public Kernel {
 public:
  ScanKernel(const ScanLoops<T>& loops, const Operation& operation) : loops_(loops) {
    const Operand& input = operation.inputs[0];
    const Operand& output = operation.outputs[0];
    const int last = static_cast<int>(input.shape.size()) - 1;
    const std::int64_t length = input.shape[last];
    const std::int64_t width = input.shape[last - 1];
    output_ = {nullptr, output.strides[last - 1], output.strides[last]};
    input_ = {nullptr, input.strides[last - 1], input.strides[last]};

    const bool is_strided = std::abs(output_.across) < std::abs(output_.along);
    by_column_ = is_strided && width >= kFewestColumns;
    const std::int64_t wanted = is_strided ? width : ceil_div(kTaskElements, length);
    lines_per_group_ = std::min({wanted, width, kMostColumns});
    const TileAxis across{last - 1, lines_per_group_};
    groups_ = TileGrid(operation, input.shape, 0, last, across, {});

    TileAxis along{last, length};
    // Only a float sum's result depends on the cuts, so only that is cut for a lone thread.
    const bool may_cut = loops.rounds || num_threads() > 1;
    if (loops.rows[0] != nullptr && may_cut && groups_.count() < kEnoughGroups &&
        length * lines_per_group_ > 4 * kTaskElements) {
      along.size = std::max(kTaskElements / lines_per_group_,
                            ceil_div(length, kMostTiles / groups_.count()));
    }
    parts_ = TileGrid(operation, input.shape, last, last + 1, {}, along);

    const std::int64_t tiles = groups_.count() * parts_.count();
    runs_ = Runs(tiles, element_count(input.shape));
    if (parts_.count() > 1) scratch_bytes.push_back(tiles * lines_per_group_ * sizeof(T));
  }

  void launch(const Arguments& arguments) const override {
    if (parts_.count() == 1) return run_pass<true>(arguments, nullptr);
    T* const totals = reinterpret_cast<T*>(arguments.scratch[0].address());
    run_pass<false>(arguments, totals);
    const Workspace workspace(lines_per_group_ * sizeof(T));
    T* const carries = reinterpret_cast<T*>(workspace.data());
    for (std::int64_t group = 0; group < groups_.count(); ++group) {
      T* const first = totals + group * parts_.count() * lines_per_group_;
      std::fill_n(carries, lines_per_group_, loops_.identity);
      loops_.columns[1]({{first, 1, lines_per_group_},
                         {first, 1, lines_per_group_},
                         lines_per_group_,
                         parts_.count(),
                         carries});
    }
    run_pass<true>(arguments, totals);
  }

 private:
  // `totals` has a row for each tile. A pass that does not write fills it.
  template <bool kWrites>
  void run_pass(const Arguments& arguments, T* totals) const {
    const auto run = [&](std::int64_t first, std::int64_t last) {
      const Workspace workspace(lines_per_group_ * sizeof(T));
      T* const carries = reinterpret_cast<T*>(workspace.data());
      for (std::int64_t tile = first; tile < last; ++tile) {
        const std::int64_t part = tile % parts_.count();
        Addresses addresses = addresses_of(arguments);
        ScanSegment<T> segment{output_, input_,
                               groups_.locate(tile / parts_.count(), addresses).rows,
                               parts_.locate(part, addresses).columns, carries};
        segment.output.data = reinterpret_cast<T*>(addresses[0]);
        segment.input.data = reinterpret_cast<const T*>(addresses[1]);
        if (kWrites && part > 0) {
          std::copy_n(totals + (tile - 1) * lines_per_group_, lines_per_group_, carries);
        } else {
          std::fill_n(carries, lines_per_group_, loops_.identity);
        }
        (by_column_ ? loops_.columns : loops_.rows)[kWrites](segment);
        if (!kWrites) std::copy_n(carries, lines_per_group_, totals + tile * lines_per_group_);
      }
    };
    runs_.share_out(run);
  }

  ScanLoops<T> loops_;
  Lines<T> output_;
  Lines<const T> input_;
  bool by_column_;
  TileGrid groups_;
  TileGrid parts_;
  std::int64_t lines_per_group_;
  Runs runs_;
};

template <class T, class Signed = T>
std::unique_ptr<Kernel> make_scan(const Scan& scan, const Operation& operation) {
  return std::make_unique<ScanKernel<T>>(find_scan_loops<T, Signed>(scan.reduction), operation);
}

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Scan& scan, const Operation& operation) {
  switch (const DType dtype = operation.outputs[0].dtype) {
    case DType::float32: return make_scan<float>(scan, operation);
    case DType::float64: return make_scan<double>(scan, operation);
    case DType::int32: return make_scan<std::uint32_t, std::int32_t>(scan, operation);
    case DType::int64: return make_scan<std::uint64_t, std::int64_t>(scan, operation);
    default: unhandled_dtype("a scan on the cpu", dtype);
  }
}

}  // namespace nk::cpu
