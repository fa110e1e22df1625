#include <optional>

#include "backends/cpu/indexing/crowds.h"
#include "backends/cpu/indexing/scatter_layout.h"
#include "backends/cpu/runtime/workspace.h"

// One pass checks the positions, and a second writes. Threads share out the tiles and, if those are
// too few, the places within each. Either way, an element meets its values in their own order.

namespace nk::cpu {
namespace {

// Some of a batch's rows.
struct ChosenRows {
  template <class Test>
  ChosenRows(const std::int64_t* all_to, const std::int64_t* all_from, std::int64_t count,
             Test is_chosen) {
    std::array<std::uint8_t, kBatch> mask;
    for (std::int64_t i = 0; i < count; ++i) mask[i] = is_chosen(all_to[i]);
    const CompressFunction compress = kernel_set().indexing->find_compress(DType::int64);
    const auto keep = [&](Offsets& kept, const std::int64_t* all) {
      return compress(reinterpret_cast<std::byte*>(kept.data()), kBatch,
                      {mask.data(), reinterpret_cast<const std::byte*>(all), count, 0});
    };
    size = keep(to, all_to);
    keep(from, all_from);
  }

  Offsets to;
  Offsets from;
  std::int64_t size;
};

class DirectScatter final : public Kernel {
 public:
  DirectScatter(ScatterLayout layout, bool distinct)
      : layout_(std::move(layout)),
        distinct_(distinct),
        has_adjacent_places_(layout_.indexed_strides == Dims{1}) {
    constexpr std::int64_t kCachedBytes = 2 << 20;
    is_far_ = layout_.extent * layout_.width * layout_.item_bytes > kCachedBytes;
    work_ = layout_.count * (2 * layout_.slice_size + layout_.tiles.count() * (is_far_ ? 8 : 2));
    check_runs_ = Runs(layout_.count, layout_.count);
  }

  void launch(const Arguments& arguments) const override {
    const std::byte* const positions = arguments.inputs[0].address();
    if (!layout_.needs_bins) {
      check(positions);
      return write(arguments, nullptr);
    }
    const std::int64_t bytes = Census::bytes_for(layout_.count);
    const Workspace workspace(bytes);
    Census census(workspace.data(), bytes);
    Offsets offsets;
    for (std::int64_t first = 0; first < layout_.count; first += kBatch) {
      const std::int64_t size = std::min(kBatch, layout_.count - first);
      layout_.read_offsets(offsets, positions, first, size);
      census.count(offsets, first, size);
    }
    const bool is_plain = has_adjacent_places_ && layout_.slice_size == 1;
    if (census.has_crowds() && is_plain && layout_.position_bytes != 0 &&
        census.span() <= layout_.count) {
      return sum_in_window(arguments, census.lowest(), census.span());
    }
    write(arguments, census.has_crowds() ? &census : nullptr);
  }

 private:
  // One of the tasks that share a tile.
  struct Share {
    std::int64_t index;
    std::int64_t count;
  };

  void check(const std::byte* positions) const {
    check_runs_.share_out([&](std::int64_t first, std::int64_t last) {
      Offsets offsets;
      for (; first < last; first += kBatch) {
        layout_.reader.read(offsets, positions, first, std::min(kBatch, last - first),
                            {layout_.extent, layout_.extent});
      }
    });
  }

  // Gives a bin to each of `span` places, which spares the search for those of the crowds.
  void sum_in_window(const Arguments& arguments, std::int64_t lowest, std::int64_t span) const {
    const Combiner& combiner = layout_.combiner;
    std::byte* const output = arguments.outputs[0].address();
    const std::byte* const positions = arguments.inputs[0].address();
    const std::byte* const values = arguments.inputs[1].address();
    const Workspace bins(span * combiner.bin_bytes);
    combiner.clear(bins.data(), span);
    for (std::int64_t next = 0; next < layout_.count; ++next) {
      ElementScatter rest = layout_.elements(bins.data(), positions, values, next, layout_.count);
      rest.lowest = lowest;
      rest.span = span;
      next += combiner.collect_elements(rest);
      if (next < layout_.count)
        combiner.direct_elements(layout_.elements(output, positions, values, next, next + 1));
    }
    const std::int64_t start = 0;
    combiner.finish({output, &lowest}, {bins.data(), &start}, 1, span);
  }

  std::int64_t shares_per_tile() const {
    // Unless they are distinct, each share reads all the positions, which only costly rows repay.
    constexpr std::int64_t kMostShares = 8;
    constexpr std::int64_t kCostlyRow = 16;
    const std::int64_t tiles = layout_.tiles.count();
    const std::int64_t wanted = std::min<std::int64_t>(ceil_div<std::int64_t>(num_threads(), tiles),
                                                       work_ / tiles / (8 * kTaskElements));
    const bool is_costly = layout_.width >= kCostlyRow || (is_far_ && layout_.width > 1);
    if (wanted < 2 || !(distinct_ || is_costly)) return 1;
    return distinct_ ? wanted : std::min(wanted, std::max(kMostShares, layout_.width / kCostlyRow));
  }

  void write(const Arguments& arguments, const Census* census) const {
    const std::int64_t shares = shares_per_tile();
    Runs(layout_.tiles.count() * shares, work_).share_out([&](std::int64_t task, std::int64_t end) {
      while (task < end) {
        // A thread that has all of a tile's shares takes them as one.
        const bool is_whole = task % shares == 0 && task + shares <= end;
        write_tile(arguments, task / shares, is_whole ? Share{0, 1} : Share{task % shares, shares},
                   census);
        task += is_whole ? shares : 1;
      }
    });
  }

  void write_tile(const Arguments& arguments, std::int64_t tile, Share share,
                  const Census* census) const {
    Addresses addresses = addresses_of(arguments);
    const std::int64_t width = layout_.tiles.locate(tile, addresses).columns;
    std::int64_t first = 0;
    std::int64_t end = layout_.count;
    if (distinct_) {
      first = layout_.count * share.index / share.count;
      end = layout_.count * (share.index + 1) / share.count;
      share = {0, 1};
    }
    if (share.count == 1 && census == nullptr && has_adjacent_places_) {
      first = layout_.try_elements(layout_.combiner.direct_elements, addresses[0], addresses[1],
                                   addresses[2], first, end);
    }
    std::optional<SparseBins> bins;
    if (census != nullptr) bins.emplace(layout_.combiner, width);
    Offsets offsets;
    for (; first < end; first += kBatch) {
      std::int64_t size = std::min(kBatch, end - first);
      layout_.read_offsets(offsets, addresses[1], first, size);
      ListedRows to{addresses[0], offsets.data(), layout_.output_step, is_far_};
      ListedRows from = layout_.values_from(addresses[2], first);
      std::optional<ChosenRows> owned;
      if (share.count > 1) {
        owned.emplace(to.offsets, from.offsets, size,
                      [share](std::int64_t offset) { return owns(share, offset); });
        to.offsets = owned->to.data();
        from.offsets = owned->from.data();
        size = owned->size;
      }
      if (bins) {
        combine_with_crowds(to, from, size, width, *census, *bins);
      } else {
        layout_.combiner.direct(to, from, size, width);
      }
    }
    if (bins) bins->finish(addresses[0], layout_.output_step);
  }

  // Neighbours have one owner, so that threads seldom write to one cache line.
  static bool owns(Share share, std::int64_t offset) {
    constexpr int kNeighbourBits = 10;
    const auto hash = static_cast<std::int64_t>(hash_offset(offset >> kNeighbourBits, 32));
    return hash * share.count >> 32 == share.index;
  }

  void combine_with_crowds(ListedRows to, ListedRows from, std::int64_t size, std::int64_t width,
                           const Census& census, SparseBins& bins) const {
    ChosenRows crowded(to.offsets, from.offsets, size,
                       [census](std::int64_t offset) { return census.is_crowded(offset); });
    if (crowded.size == 0) return layout_.combiner.direct(to, from, size, width);
    if (crowded.size < size) {
      const ChosenRows others(to.offsets, from.offsets, size,
                              [census](std::int64_t offset) { return !census.is_crowded(offset); });
      to.offsets = others.to.data();
      from.offsets = others.from.data();
      layout_.combiner.direct(to, from, others.size, width);
    }
    from.offsets = crowded.from.data();
    layout_.combiner.collect({bins.find(crowded.to, crowded.size), crowded.to.data()}, from,
                             crowded.size, width);
  }

  ScatterLayout layout_;
  bool distinct_;
  bool has_adjacent_places_;
  bool is_far_;
  std::int64_t work_;
  Runs check_runs_;
};

}  // namespace

std::unique_ptr<Kernel> make_direct_scatter(ScatterLayout layout, bool distinct) {
  return std::make_unique<DirectScatter>(std::move(layout), distinct);
}

}  // namespace nk::cpu
