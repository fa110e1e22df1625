#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "backends/cpu/indexing/routines.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"
#include "backends/cpu/tiles/tile_program.h"

// Counts a line's true values as bytes, or searches it and stops at the first that decides the
// result. The results are exact, so the work may be shared out in any way.

namespace nk::cpu {
namespace {

// Below these lengths, a line is not worth taking by itself.
constexpr std::int64_t kShortestMask = 32;
constexpr std::int64_t kShortestComputedMask = 1024;
// The values that are computed at a time, and those between looks at other threads' finds.
constexpr std::int64_t kComputedStretch = 1 << 13;
constexpr std::int64_t kStoredStretch = 1 << 18;
constexpr std::int64_t kLinesPerGroup = 64;

// Whether a program gives its one input's bytes, as far as being zero goes.
bool passes_bytes_on(const Program& truths) {
  const Instruction* step = &truths.instructions[truths.outputs[0]];
  if (step->kind == Instruction::Kind::cast) step = &truths.instructions[step->args[0]];
  return step->kind == Instruction::Kind::input && step->args[0] == 0 && itemsize(step->dtype) == 1;
}

class TruthKernel final : public Kernel {
 public:
  TruthKernel(const Reduce& reduce, const Program& truths, bool is_stored,
              const Operation& operation)
      : reduction_(reduce.reduction),
        length_(operation.inputs[0].shape.back()),
        is_stored_(is_stored) {
    const Operand& output = operation.outputs[0];
    const int kept_rank = static_cast<int>(output.shape.size());
    std::vector<TileLayout> layouts{{DType::bool_, 0, 1}};
    for (const Operand& input : operation.inputs) {
      layouts.push_back({input.dtype, 0, input.strides.back()});
      const std::int64_t size = itemsize(input.dtype);
      steps_.push_back({input.strides[kept_rank - 1] * size, input.strides.back() * size});
    }
    if (!is_stored) truths_ = TileProgram(truths, layouts, 1, kComputedStretch);

    const bool is_position = gives_position(reduction_);
    const DType total =
        is_position ? DType::int64 : reduce.element.dtype_of(reduce.element.outputs[0]);
    to_total_ = kernel_set().find_cast(DType::int64, total);
    const std::array<TileLayout, 2> ends{{{output.dtype, 0, output.strides.back()}, {total, 0, 1}}};
    finish_ = TileProgram(is_position ? cast_program(total, total) : reduce.finish, ends, 1,
                          kLinesPerGroup);

    const std::int64_t work = is_stored ? length_ / 16 : length_ * truths_.cost() / 2;
    const std::int64_t lines = std::clamp(kTaskElements / work, std::int64_t{1}, kLinesPerGroup);
    groups_ =
        TileGrid(operation, operation.inputs[0].shape, 0, kept_rank, {kept_rank - 1, lines}, {});
    // Threads share out the lines, or else each line.
    shares_lines_ =
        length_ > stretch() && work >= 2 * kTaskElements && output.size() < 4 * num_threads();
    runs_ = shares_lines_ ? Runs(length_ - stretch(), work)
                          : Runs(groups_.count(), work * output.size());
  }

  void launch(const Arguments& arguments) const override {
    if (shares_lines_) return reduce_groups(arguments, 0, groups_.count());
    runs_.share_out(
        [&](std::int64_t first, std::int64_t last) { reduce_groups(arguments, first, last); });
  }

 private:
  // In bytes.
  struct Steps {
    std::int64_t across;
    std::int64_t along;
  };

  // One thread's way to the values of a line.
  class Reader {
   public:
    Reader(const TruthKernel& kernel, const Arguments& arguments) : kernel_(kernel) {
      if (!kernel.is_stored_) runner_.emplace(kernel.truths_, arguments.scalars);
    }

    const std::uint8_t* read(const Addresses& line, std::int64_t first, std::int64_t count) {
      if (!runner_) return reinterpret_cast<const std::uint8_t*>(line[1] + first);
      Addresses addresses = line;
      addresses[0] = reinterpret_cast<std::byte*>(buffer_.data());
      for (std::size_t i = 1; i < line.size(); ++i)
        addresses[i] += first * kernel_.steps_[i - 1].along;
      runner_->run(addresses.data(), 1, count);
      return buffer_.data();
    }

   private:
    alignas(kCacheLine) std::array<std::uint8_t, kComputedStretch> buffer_;
    const TruthKernel& kernel_;
    std::optional<TileRunner> runner_;
  };

  // The count so far, or the first deciding position so far.
  using Tally = std::atomic<std::int64_t>;

  std::int64_t stretch() const { return is_stored_ ? kStoredStretch : kComputedStretch; }
  bool counts() const { return reduction_ == Reduction::sum; }
  bool seeks_true() const {
    return reduction_ == Reduction::max || reduction_ == Reduction::argmax;
  }

  // Returns the count, or the deciding position; that is length_ if there is none before `limit`.
  std::int64_t scan(Reader& reader, const Addresses& line, std::int64_t first, std::int64_t last,
                    const Tally& limit) const {
    std::int64_t total = 0;
    for (; first < last && (counts() || first < limit); first += stretch()) {
      const std::int64_t count = std::min(stretch(), last - first);
      const std::uint8_t* mask = reader.read(line, first, count);
      if (counts()) {
        total += routines_.count_true(mask, count);
      } else if (const auto at = routines_.find_first(mask, count, seeks_true()); at < count) {
        return first + at;
      }
    }
    return counts() ? total : length_;
  }

  // As `scan`, for a line that threads share.
  std::int64_t scan_together(const Arguments& arguments, Reader& reader,
                             const Addresses& line) const {
    // Most searches end early, and then wake no thread.
    const std::int64_t head = stretch();
    Tally tally = scan(reader, line, 0, head, Tally(length_));
    if (!counts() && tally != length_) return tally;
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      Reader own(*this, arguments);
      const std::int64_t part = scan(own, line, head + first, head + last, tally);
      if (counts()) return static_cast<void>(tally += part);
      for (std::int64_t seen = tally; part < seen && !tally.compare_exchange_weak(seen, part);) {
      }
    });
    return tally;
  }

  std::int64_t reduce_line(const Arguments& arguments, Reader& reader,
                           const Addresses& line) const {
    const std::int64_t found =
        shares_lines_ ? scan_together(arguments, reader, line)
        : is_stored_ && !counts()
            ? routines_.find_first(reader.read(line, 0, length_), length_, seeks_true())
            : scan(reader, line, 0, length_, Tally(length_));
    if (counts()) return found;
    if (gives_position(reduction_)) return found < length_ ? found : 0;
    return (found < length_) == seeks_true() ? 1 : 0;
  }

  void reduce_groups(const Arguments& arguments, std::int64_t first, std::int64_t last) const {
    Reader reader(*this, arguments);
    TileRunner finish(finish_, arguments.scalars);
    for (std::int64_t group = first; group < last; ++group) {
      Addresses line = addresses_of(arguments);
      const std::int64_t count = groups_.locate(group, line).rows;
      std::array<std::int64_t, kLinesPerGroup> results;
      for (std::int64_t i = 0; i < count; ++i) {
        for (std::size_t input = 0; i > 0 && input < steps_.size(); ++input)
          line[input + 1] += steps_[input].across;
        results[i] = reduce_line(arguments, reader, line);
      }
      alignas(std::int64_t) std::array<std::byte, sizeof results> totals;
      to_total_(totals.data(), results.data(), nullptr, nullptr, count, 0);
      finish.run(std::array{line[0], totals.data()}.data(), 1, count);
    }
  }

  const IndexingRoutines& routines_ = *kernel_set().indexing;
  Reduction reduction_;
  std::int64_t length_;
  // Whether the first input holds the values as adjacent bytes, so that `truths_` is not needed.
  bool is_stored_;
  bool shares_lines_;
  std::vector<Steps> steps_;
  TileProgram truths_;
  BlockFunction to_total_;
  TileProgram finish_;
  TileGrid groups_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_truth_reduction(const Reduce& reduce, const Operation& operation) {
  const Operand& leader = operation.inputs[0];
  const Operand& output = operation.outputs[0];
  // An early end could pass over a fault.
  if (operation.outputs.size() != 1 || leader.shape.size() != output.shape.size() + 1 ||
      reduce.reduction == Reduction::prod || reduce.element.may_fault()) {
    return nullptr;
  }
  Program truths = reduce.element;
  ValueId& value = truths.outputs[0];
  if (const Instruction& last = truths.instructions[value];
      last.kind == Instruction::Kind::cast && last.dtype != DType::bool_) {
    value = last.args[0];
  }
  if (truths.dtype_of(value) != DType::bool_) return nullptr;
  truths.drop_unused();

  const bool is_stored = passes_bytes_on(truths) && leader.strides.back() == 1;
  const auto runs_along_line = [&](const Operand& input) {
    const std::int64_t across = input.strides[output.shape.size() - 1];
    return !TileLayout{input.dtype, across, input.strides.back()}.is_transposed();
  };
  if (leader.shape.back() < (is_stored ? kShortestMask : kShortestComputedMask) ||
      (output.size() > 1 && !std::ranges::all_of(operation.inputs, runs_along_line))) {
    return nullptr;
  }
  return std::make_unique<TruthKernel>(reduce, truths, is_stored, operation);
}

}  // namespace nk::cpu
