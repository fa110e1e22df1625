#include "backends/gpu/sort.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/support/error.h"

namespace nk::gpu {
namespace {

// The most elements that a thread of the network holds: a power of two.
constexpr std::int64_t kMostNetworkHeld = 16;
// What a thread loads at once when it only counts, as the kernels have it.
constexpr std::int64_t kCountHeld = 16;
constexpr std::int64_t kMostSelectTiles = 8;
constexpr std::int64_t kMostDigitCounters = 2048;

constexpr std::int64_t kDigitValues = 256;
// Besides its tile, a move keeps a count of each digit for each of 8 warps, and two more rows.
constexpr std::int64_t kMoveCounterBytes = (8 + 2) * kDigitValues * 4;
// A selection never counts the lowest byte of a position, so each end may bring so many others.
constexpr std::int64_t kSpareCandidates = 2 * kDigitValues;
constexpr std::int64_t kRecordHeadWords = 4;
constexpr std::int64_t kRecordStepWords = 8 + 2 * kDigitValues;
// Counts are int32, and idle threads count past the end of a row.
constexpr std::int64_t kLongestSortedRow = (std::int64_t{1} << 31) - (1 << 26);

int exponent_above(std::int64_t value) {
  return std::countr_zero(static_cast<std::uint64_t>(power_of_two_above(value)));
}

View as_sorted_bits(View view) {
  constexpr std::array kUnsigned{DType::uint8, DType::uint16, DType::uint32, DType::uint64};
  view.dtype = kUnsigned[exponent_above(itemsize(view.dtype))];
  return view;
}

bool is_plain_rows(const View& view) { return view.shape.size() == 2 && view.strides[1] == 1; }

// For plain rows, or a row-major array.
View as_plain_rows(const View& view) {
  if (is_plain_rows(view)) return view;
  const std::int64_t length = view.shape.back();
  return reshaped(view, {view.size() / length, length}, {length, 1});
}

class SortPlanner {
 public:
  SortPlanner(Plan& plan, const Sort& sort, const Views& operands, const SortTuning& tuning,
              SortKernels& kernels)
      : plan_(plan),
        tuning_(tuning),
        kernels_(kernels),
        order_{operands.back().dtype, sort.descending},
        input_(as_sorted_bits(operands.back())),
        length_(input_.shape.back()),
        rows_(input_.size() / length_),
        first_(sort.first),
        count_(operands[0].shape.back()),
        key_bytes_(itemsize(input_.dtype)) {
    if (length_ > kLongestSortedRow) {
      fail<UnsupportedError>("an axis of ", length_, " elements is past the ", kLongestSortedRow,
                             " that a GPU can sort; split it, or use the cpu");
    }
    if (sort.gives_values()) values_ = as_sorted_bits(operands[0]);
    if (sort.gives_indices()) indices_ = operands[operands.size() - 2];
  }

  void add_steps() {
    const std::int64_t wide_words = key_bytes_ == 8 ? 3 : 2;
    const std::int64_t words = key_bytes_ <= 2 ? 1 : indices_ ? wide_words : wide_words - 1;
    if (length_ <= kSortThreads * network_held(words)) return add_network(words, length_, {});

    if (!is_plain_rows(input_)) {
      const View copy = add_scratch(input_.dtype, input_.shape);
      plan_.add_copy(copy, input_);
      input_ = copy;
    }
    if (count_ + kSpareCandidates <= kSortThreads * network_held(wide_words)) {
      const Candidates candidates = add_selection();
      add_network(wide_words, candidates.positions.shape[1], candidates);
    } else {
      add_radix_sort(key_bytes_, {});
    }
    if (first_scratch_) plan_.release_scratch(*first_scratch_);
  }

  // As add_steps, but the indices are the `words` of the elements, and only `bytes` of a key count.
  void add_pair_steps(const View& words, std::int64_t bytes) {
    add_radix_sort(bytes, words);
    if (first_scratch_) plan_.release_scratch(*first_scratch_);
  }

 private:
  View add_scratch(DType dtype, const Dims& shape) {
    View view = plan_.add_scratch(dtype, shape);
    if (!first_scratch_) first_scratch_ = view;
    return view;
  }

  std::int64_t network_held(std::int64_t entry_words) const {
    std::int64_t held = kMostNetworkHeld;
    // Each thread's entries are followed by a gap.
    while ((held + 1) * kSortThreads * entry_words * 4 > tuning_.shared_bytes) held /= 2;
    return held;
  }

  void add_network(std::int64_t entry_words, std::int64_t length,
                   const std::optional<Candidates>& candidates) {
    const std::size_t last = input_.shape.size() - 1;
    const bool side_by_side = !candidates && input_.strides[last - 1] != 0 &&
                              std::abs(input_.strides[last - 1]) < std::abs(input_.strides[last]);
    kernels_.add_network({order_, values_, indices_, input_, first_, candidates, entry_words,
                          exponent_above(network_held(entry_words)), exponent_above(length),
                          side_by_side});
  }

  KeyParts cut_into_parts(std::int64_t held, std::int64_t blocks, std::int64_t most_tiles) const {
    const std::int64_t tile = kSortThreads * held;
    const std::int64_t tiles = ceil_div(length_, tile);
    const std::int64_t most = std::clamp<std::int64_t>(rows_ * tiles / blocks, 1, most_tiles);
    std::int64_t counters = kMostDigitCounters;
    while (4 * counters >= tuning_.shared_bytes) counters /= 2;
    return {order_, as_plain_rows(input_), tile * ceil_div(tiles, ceil_div(tiles, most)), counters};
  }

  Candidates add_selection() {
    // The key's bytes, then the position's but for the lowest. The last step only collects.
    Dims bytes;
    for (std::int64_t byte = key_bytes_ + 3; byte > 0; --byte) {
      if (byte >= 4 || ((length_ - 1) >> (8 * byte)) != 0) bytes.push_back(byte);
    }
    bytes.push_back(0);
    const std::int64_t steps = std::ssize(bytes);
    const Candidates candidates{
        add_scratch(DType::uint32, {rows_, power_of_two_above(count_ + kSpareCandidates)}),
        add_scratch(DType::uint32, {rows_, kRecordHeadWords + (steps - 1) * kRecordStepWords})};
    Program zero;
    const ValueId index = zero.index(DType::uint32);
    zero.outputs.push_back(zero.apply(ScalarOp::subtract, index, index));
    plan_.add(Map{zero}, {candidates.records}, {});

    // A block does more before it starts counting than a sort's does, so there are fewer.
    const KeyParts keys =
        cut_into_parts(kCountHeld, ceil_div<std::int64_t>(tuning_.blocks, 2), kMostSelectTiles);
    for (std::int64_t step = 0; step < steps; ++step) {
      kernels_.add_select({keys, candidates, step, step == 0 ? key_bytes_ + 4 : bytes[step - 1],
                           bytes[step], first_, first_ + count_ - 1});
    }
    return candidates;
  }

  // Where the last pass writes an output: in place if it can.
  std::optional<View> last_target(const std::optional<View>& output) {
    if (!output || is_plain_rows(*output)) return output;
    return as_plain_rows(add_scratch(output->dtype, output->shape));
  }

  void add_radix_sort(std::int64_t passes, std::optional<View> origins) {
    const std::int64_t staged_bytes = std::max<std::int64_t>(key_bytes_, 4) + (indices_ ? 4 : 0);
    const std::int64_t held =
        std::min(indices_ ? tuning_.indexed_move_held : tuning_.move_held,
                 (tuning_.shared_bytes - kMoveCounterBytes) / (kSortThreads * staged_bytes));
    const std::optional<View> values = last_target(values_);
    const std::optional<View> indices = last_target(indices_);

    // The passes before the last write to these in turn. If there is an odd number of those,
    // whole rows of values can be the second.
    std::array<std::optional<View>, 2> spare_values;
    std::array<std::optional<View>, 2> spare_indices;
    for (std::int64_t turn = 0; turn < std::min<std::int64_t>(passes - 1, 2); ++turn) {
      const bool borrows = turn == 1 && passes % 2 == 0 && values && count_ == length_;
      spare_values[turn] = borrows ? *values : add_scratch(input_.dtype, {rows_, length_});
      if (indices) spare_indices[turn] = add_scratch(DType::uint32, {rows_, length_});
    }

    KeyParts keys = cut_into_parts(held, tuning_.blocks, tuning_.move_tiles);
    for (std::int64_t byte = 0; byte < passes; ++byte) {
      const View counts = plan_.add_scratch(DType::int32, {rows_, kDigitValues * keys.parts()});
      const RadixCount count{keys, byte, counts};
      kernels_.add_count(count);
      plan_.add(Scan{}, {counts}, {counts});
      if (byte + 1 == passes) {
        kernels_.add_move({count, origins, values, indices, first_, held});
      } else {
        const RadixMove move{count, origins, spare_values[byte % 2], spare_indices[byte % 2],
                             0,     held};
        kernels_.add_move(move);
        keys.input = move.output();
        origins = move.indices;
      }
      plan_.release_scratch(counts);
    }
    copy_out(values_, values);
    copy_out(indices_, indices);
  }

  void copy_out(const std::optional<View>& output, const std::optional<View>& written) {
    if (!output || !written || is_plain_rows(*output)) return;
    plan_.add_copy(*output, reshaped(*written, output->shape, contiguous_strides(output->shape)));
  }

  Plan& plan_;
  SortTuning tuning_;
  SortKernels& kernels_;
  SortOrder order_;
  std::optional<View> values_;
  std::optional<View> indices_;
  View input_;
  std::int64_t length_;
  std::int64_t rows_;
  std::int64_t first_;
  std::int64_t count_;
  std::int64_t key_bytes_;
  std::optional<View> first_scratch_;
};

}  // namespace

void add_sort(Plan& plan, const Sort& sort, const Views& operands, const SortTuning& tuning,
              SortKernels& kernels) {
  SortPlanner(plan, sort, operands, tuning, kernels).add_steps();
}

void add_pair_sort(Plan& plan, const PairSort& sort, const SortTuning& tuning,
                   SortKernels& kernels) {
  SortPlanner(plan, {Sort::Gives::both}, {sort.sorted_keys, sort.sorted_words, sort.keys}, tuning,
              kernels)
      .add_pair_steps(sort.words, sort.key_bytes);
}

}  // namespace nk::gpu
