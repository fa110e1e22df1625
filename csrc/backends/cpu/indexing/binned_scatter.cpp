#include <bit>
#include <numeric>

#include "backends/cpu/indexing/scatter_layout.h"

// The positions are cut into parts, by shape alone, and each part collects its values in bins of
// its own. The output is written only when they are merged, by which time all are known to be good.

namespace nk::cpu {
namespace {

class BinnedScatter final : public Kernel {
 public:
  explicit BinnedScatter(ScatterLayout layout)
      : layout_(std::move(layout)), bins_(layout_.extent * layout_.width) {
    constexpr std::int64_t kMostParts = 64;
    constexpr std::int64_t kPositionsPerPlace = 8;
    const std::int64_t work = layout_.count * (layout_.width + 3);
    const std::int64_t wanted = std::clamp<std::int64_t>(
        std::min(work / (4 * kTaskElements), layout_.count / (kPositionsPerPlace * layout_.extent)),
        1, kMostParts);
    // A power of two is shared evenly by the usual numbers of threads.
    part_length_ = ceil_div<std::int64_t>(layout_.count, std::bit_floor<std::uint64_t>(wanted));
    parts_ = ceil_div(layout_.count, part_length_);

    // Each update of a bin waits for the last, so neighbours take turns among copies of the bins.
    constexpr std::int64_t kMostCopiedBytes = 16 << 10;
    const std::int64_t bytes = bins_ * layout_.combiner.bin_bytes;
    const bool is_long = part_length_ >= kTargetCopies * kPositionsPerPlace * layout_.extent;
    copies_ = bytes <= kMostCopiedBytes && is_long ? kTargetCopies : 1;
    // The extra line keeps the copies of a bin out of each other's cache sets.
    copy_bytes_ = round_up(bytes, kCacheLine) + kCacheLine;
    scratch_bytes.push_back(parts_ * copies_ * copy_bytes_);

    bin_offsets_ = even_offsets(layout_.extent, layout_.width);
    collect_runs_ = Runs(parts_, work);
    merge_runs_ = Runs(layout_.extent, 2 * parts_ * copies_ * bins_);
  }

  void launch(const Arguments& arguments) const override {
    collect_runs_.share_out([&](std::int64_t first, std::int64_t last) {
      for (std::int64_t part = first; part < last; ++part) collect(arguments, part);
    });
    merge_runs_.share_out([&](std::int64_t first, std::int64_t last) {
      for (; first < last; first += kBatch) merge(arguments, first, std::min(kBatch, last - first));
    });
  }

 private:
  void merge_bins(std::byte* to, std::byte* from, std::int64_t count) const {
    const std::int64_t start = 0;
    layout_.combiner.merge({to, &start}, {from, &start}, 1, count);
  }

  void collect(const Arguments& arguments, std::int64_t part) const {
    const Combiner& combiner = layout_.combiner;
    std::byte* const bins = arguments.scratch[0].address() + part * copies_ * copy_bytes_;
    const std::int64_t copy_stride = copy_bytes_ / combiner.bin_bytes;
    combiner.clear(bins, copies_ * copy_stride);
    const Addressing addressing{layout_.extent, layout_.extent, layout_.width, copy_stride,
                                copies_ - 1};
    const std::int64_t end = std::min(layout_.count, (part + 1) * part_length_);
    std::int64_t first = layout_.try_elements(
        combiner.collect_elements, bins, arguments.inputs[0].address(),
        arguments.inputs[1].address(), part * part_length_, end, copies_ > 1 ? copy_stride : 0);
    Offsets offsets;
    for (; first < end; first += kBatch) {
      const std::int64_t size = std::min(kBatch, end - first);
      layout_.reader.read(offsets, arguments.inputs[0].address(), first, size, addressing);
      combiner.collect({bins, offsets.data()},
                       layout_.values_from(arguments.inputs[1].address(), first), size,
                       layout_.width);
    }
    for (std::int64_t copy = 1; copy < copies_; ++copy)
      merge_bins(bins, bins + copy * copy_bytes_, bins_);
  }

  void merge(const Arguments& arguments, std::int64_t first, std::int64_t size) const {
    std::byte* const bins =
        arguments.scratch[0].address() + first * layout_.width * layout_.combiner.bin_bytes;
    for (std::int64_t part = 1; part < parts_; ++part)
      merge_bins(bins, bins + part * copies_ * copy_bytes_, size * layout_.width);
    if (layout_.width == 1 && layout_.indexed_strides == Dims{1}) {
      const std::int64_t start = 0;
      return layout_.combiner.finish({arguments.outputs[0].address(), &first}, {bins, &start}, 1,
                                     size);
    }
    Offsets offsets;
    std::iota(offsets.begin(), offsets.begin() + size, first);
    layout_.to_offsets(offsets, size);
    layout_.combiner.finish({arguments.outputs[0].address(), offsets.data(), layout_.output_step},
                            {bins, bin_offsets_.data()}, size, layout_.width);
  }

  ScatterLayout layout_;
  // In one copy.
  std::int64_t bins_;
  std::int64_t part_length_;
  std::int64_t parts_;
  std::int64_t copies_;
  std::int64_t copy_bytes_;
  std::vector<std::int64_t> bin_offsets_;
  Runs collect_runs_;
  Runs merge_runs_;
};

}  // namespace

std::unique_ptr<Kernel> make_binned_scatter(ScatterLayout layout) {
  return std::make_unique<BinnedScatter>(std::move(layout));
}

}  // namespace nk::cpu
