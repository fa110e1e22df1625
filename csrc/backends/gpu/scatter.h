#pragma once

#include "backends/gpu/sort.h"

// Every way of scattering gives the same bits at each run:
// - Where no two values can disagree about a place, each thread writes its own.
// - Integer sums and extremes do not depend on the order, and so use atomics. So do the extremes
//   of floats, as integer keys, unless the places far outnumber the entries.
// - To assign to a modest number of places, atomics first find the last entry for each.
// - Otherwise the entries are sorted by place, and each run of one place is folded in chunks.

namespace nk::gpu {

// An entry is one position with its slice of values, and a place is what a position names. Kernels
// number their work as items: each is one entry, or one chunk of entries, and one member of a
// slice.
struct ScatterStep {
  Scatter::Combine combine;
  View output;
  View positions;
  View values;

  std::size_t slice_rank() const { return values.shape.size() - 1; }
  std::int64_t entries() const { return positions.shape[0]; }
  std::int64_t slice_size() const { return element_count(slice(values.shape, 0, slice_rank())); }
  std::int64_t places() const { return element_count(output.shape) / slice_size(); }
  // Whether neighbouring items are members of one slice, because those lie closer in the output.
  bool slices_are_inner() const;

  // The axes along which the items are numbered, and the steps of the entry and of the member.
  struct Items {
    Dims shape;
    Dims entry_strides;
    Dims member_strides;
  };
  Items items(std::int64_t chunks) const;
};

// The entries that one thread of `add_runs` folds.
inline constexpr std::int64_t kRunChunk = 16;

// Each block or workgroup sums into bins in shared memory, and then adds those to the output.
struct Bins {
  // Whether each element of the output has bins of its own. If not, a bin serves the first element
  // to claim it, so that the most frequent ones are likely to have one.
  bool hold_all;
  // Bins for each element, a power of two. They keep neighbouring threads from queueing at one.
  std::int64_t copies;
  // A thread takes this many batches of items.
  std::int64_t rounds;
  std::int64_t groups;
};

struct BinTuning {
  std::int64_t threads;
  // The items that a thread loads at once.
  std::int64_t batch;
  // A power of two.
  std::int64_t bins;
};

Bins choose_bins(const ScatterStep& step, const BinTuning& tuning);

// Each function appends launches of a back end's kernels.
class ScatterKernels {
 public:
  virtual ~ScatterKernels() = default;

  // WGSL has only 32-bit atomics. Two of them make a wider sum, but not a wider extreme.
  virtual bool has_wide_extremes() const { return false; }

  // One item for each value. With `winners`, only the entry that it names for a place is written.
  virtual void add_direct(const ScatterStep& step, const View* winners) = 0;
  virtual void add_atomic(const ScatterStep& step) = 0;
  // Writes each entry's place, or the count of places for a bad position. The vector has room up
  // to a multiple of kRunChunk.
  virtual void add_places(const ScatterStep& step, const View& places) = 0;
  virtual void add_sort(const PairSort& sort) = 0;
  // The positions are places, with equal ones side by side, and `order` gives each one's entry in
  // the values. A run that ends in a chunk goes to the output. What the chunk holds of one that
  // goes on is left in `carried`, whose values are gapless in the order of the items.
  virtual void add_runs(const ScatterStep& step, const View* order, const ScatterStep* carried) = 0;
};

void add_scatter(Plan& plan, const Scatter& scatter, const Views& operands,
                 ScatterKernels& kernels);

}  // namespace nk::gpu
