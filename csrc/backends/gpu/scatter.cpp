#include "backends/gpu/scatter.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace nk::gpu {
namespace {

using Combine = Scatter::Combine;

// Groups take more rounds, over which they share the cost of their bins, once there are this many.
constexpr std::int64_t kEnoughBinGroups = 1024;
constexpr std::int64_t kMostBinRounds = 32;
// One for each thread of a warp.
constexpr std::int64_t kMostBinCopies = 32;

// A table of winners or of keys is cheaper than a sort while it has at most this many places for
// each entry. One of winners may also be this small.
constexpr std::int64_t kWinnersPerEntry = 8;
constexpr std::int64_t kFewWinners = 1 << 16;
// Fewer entries are sorted in one launch, which gives their order.
constexpr std::int64_t kFewestSortedValues = 8192;

// Takes pairs of neighbours in a slice as one element of twice the size, if the layout allows.
bool pair_up(ScatterStep& step) {
  const std::size_t axis = step.slice_rank() - 1;
  const auto has_pairs = [&](const View& x) {
    const auto is_odd = [](std::int64_t stride) { return stride % 2 != 0; };
    return x.aligned && x.shape[axis] % 2 == 0 && x.strides[axis] == 1 &&
           std::ranges::count_if(x.strides, is_odd) == 1;
  };
  const std::int64_t size = itemsize(step.output.dtype);
  if (size >= 8 || !has_pairs(step.output) || !has_pairs(step.values)) return false;
  for (View* x : {&step.output, &step.values}) {
    x->dtype = size == 1 ? DType::uint16 : size == 2 ? DType::uint32 : DType::uint64;
    x->shape[axis] /= 2;
    for (std::int64_t& stride : x->strides) stride /= 2;
    x->strides[axis] = 1;
  }
  return true;
}

bool is_extreme(Combine combine) { return combine == Combine::max || combine == Combine::min; }

// Maps the bits of a float to an unsigned integer in the same order, or back. The order is then
// turned so that every NaN lies at the end that `combine` seeks.
Program float_key_program(DType dtype, Combine combine, bool is_inverse) {
  using enum ScalarOp;
  const DType bits = moved_as(dtype);
  const std::uint64_t top_bit = std::uint64_t{1} << (8 * itemsize(dtype) - 1);
  const std::uint64_t nans = (std::uint64_t{1} << (dtypes::row(dtype).digits - 1)) - 1;
  Program program;
  const auto number = [&](std::uint64_t value) { return program.constant({value}, bits); };
  const auto turn = [&](ValueId x) {
    return program.apply((combine == Combine::max) == is_inverse ? add : subtract, x, number(nans));
  };
  ValueId x = program.input(0, bits);
  if (is_inverse) x = turn(x);
  const ValueId top = number(top_bit);
  const ValueId is_negative = program.apply(is_inverse ? less : greater_equal, x, top);
  const ValueId inverted = program.apply(bitwise_invert, x);
  x = program.select(is_negative, inverted, program.apply(bitwise_xor, x, top));
  program.outputs.push_back(is_inverse ? x : turn(x));
  return program;
}

void find_extremes_of_keys(Plan& plan, ScatterStep step) {
  const DType dtype = step.output.dtype;
  step.output.dtype = step.values.dtype = moved_as(dtype);
  const auto keys_of = [&](const View& floats) {
    View keys =
        plan.add_scratch(floats.dtype, floats.shape, memory_order(floats.shape, floats.strides));
    plan.add(Map{float_key_program(dtype, step.combine, false)}, {keys}, {floats});
    return keys;
  };
  const View extremes = keys_of(step.output);
  plan.add(Scatter{step.combine}, {extremes}, {step.positions, keys_of(step.values)});
  plan.add(Map{float_key_program(dtype, step.combine, true)}, {step.output}, {extremes});
}

// A uint32 vector of 0, 1, 2, ..., or of zeros.
View add_numbers(Plan& plan, std::int64_t count, bool rise) {
  Program program;
  const ValueId index = program.index(DType::uint32);
  program.outputs.push_back(rise ? index : program.apply(ScalarOp::bitwise_xor, index, index));
  View numbers = plan.add_scratch(DType::uint32, {count});
  plan.add(Map{program}, {numbers}, {});
  return numbers;
}

void assign_by_winners(Plan& plan, const ScatterStep& step, ScatterKernels& kernels) {
  const View winners = add_numbers(plan, step.places(), false);
  const View entries = add_numbers(plan, step.entries(), true);
  plan.add(Scatter{Combine::max}, {winners}, {step.positions, entries});
  kernels.add_direct(step, &winners);
}

// Folds the runs, then what they carry over, and so on: a run of any length is summed as a tree.
void fold_runs(Plan& plan, const ScatterStep& step, const View* order, ScatterKernels& kernels) {
  const std::int64_t chunks = ceil_div(step.entries(), kRunChunk);
  if (chunks == 1 || step.combine == Combine::assign) return kernels.add_runs(step, order, nullptr);

  Dims shape = step.values.shape;
  shape.back() = chunks;
  Dims axes(shape.size(), 0);
  std::iota(axes.begin(), axes.end(), 0);
  if (step.slices_are_inner()) std::rotate(axes.begin(), axes.end() - 1, axes.end());
  const ScatterStep carried{step.combine, step.output,
                            plan.add_scratch(step.positions.dtype, {chunks}),
                            plan.add_scratch(step.values.dtype, shape, axes)};
  kernels.add_runs(step, order, &carried);
  fold_runs(plan, carried, nullptr, kernels);
}

void scatter_by_sorting(Plan& plan, ScatterStep step, ScatterKernels& kernels) {
  // Narrow keys take fewer passes to sort.
  const DType dtype = std::in_range<std::uint16_t>(step.places())   ? DType::uint16
                      : std::in_range<std::uint32_t>(step.places()) ? DType::uint32
                                                                    : DType::uint64;
  // Single words travel with their keys, which saves fetching them in the sorted order.
  const bool moves_values = step.entries() >= kFewestSortedValues && step.slice_size() == 1 &&
                            itemsize(step.values.dtype) == 4 && step.values.strides.back() == 1;
  const Dims row{1, step.entries()};
  const View sorted = plan.add_scratch(dtype, row);
  const View moved = plan.add_scratch(moves_values ? DType::uint32 : DType::int64, row);
  const View padded = plan.add_scratch(dtype, {1, round_up(step.entries(), kRunChunk)});
  const View places = narrowed(padded, 1, 0, step.entries());
  kernels.add_places(step, places);
  if (moves_values) {
    View words = reshaped(step.values, row, {0, 1});
    words.dtype = DType::uint32;
    const std::int64_t key_bits = std::bit_width(static_cast<std::uint64_t>(step.places()));
    kernels.add_sort({sorted, moved, places, words, ceil_div<std::int64_t>(key_bits, 8)});
    step.values = {{step.values.dtype, row, moved.strides, true}, moved.slot};
  } else {
    plan.add(Sort{Sort::Gives::both}, {sorted, moved}, {places});
  }
  plan.release_scratch(padded);
  step.positions = reshaped(sorted, {step.entries()}, {1});
  fold_runs(plan, step, moves_values ? nullptr : &moved, kernels);
}

}  // namespace

bool ScatterStep::slices_are_inner() const {
  return places() == 1 ||
         std::abs(output.strides[slice_rank() - 1]) < std::abs(output.strides.back());
}

ScatterStep::Items ScatterStep::items(std::int64_t chunks) const {
  if (slice_size() == 1) return {{chunks}, {1}, {0}};
  if (slices_are_inner()) return {{chunks, slice_size()}, {1, 0}, {0, 1}};
  return {{slice_size(), chunks}, {0, 1}, {1, 0}};
}

Bins choose_bins(const ScatterStep& step, const BinTuning& tuning) {
  const std::int64_t room = tuning.bins / power_of_two_above(element_count(step.output.shape));
  const std::int64_t batches =
      ceil_div(element_count(step.values.shape), tuning.threads * tuning.batch);
  const auto rounds = std::clamp<std::int64_t>(batches / kEnoughBinGroups, 1, kMostBinRounds);
  return {room > 0, std::clamp<std::int64_t>(room, 1, kMostBinCopies), rounds,
          ceil_div(batches, rounds)};
}

void add_scatter(Plan& plan, const Scatter& scatter, const Views& operands,
                 ScatterKernels& kernels) {
  ScatterStep step{scatter.combine, operands[0], operands[1], operands[2]};
  if (step.combine != Combine::assign) {
    if (scatter.distinct) return kernels.add_direct(step, nullptr);
    const DType dtype = step.output.dtype;
    const bool has_extreme =
        is_extreme(step.combine) && (itemsize(dtype) == 4 || kernels.has_wide_extremes());
    if (!is_float(dtype) && (has_extreme || step.combine == Combine::add))
      return kernels.add_atomic(step);
    if (has_extreme && step.places() <= kWinnersPerEntry * step.entries())
      return find_extremes_of_keys(plan, step);
    return scatter_by_sorting(plan, step, kernels);
  }

  step.output.dtype = step.values.dtype = moved_as(step.output.dtype);
  while (pair_up(step)) {
  }
  const bool slices_are_alike = step.values.strides.back() == 0;
  if (scatter.distinct || slices_are_alike) return kernels.add_direct(step, nullptr);
  const std::int64_t most_winners = std::max(kWinnersPerEntry * step.entries(), kFewWinners);
  if (step.places() <= most_winners && std::in_range<std::int32_t>(most_winners)) {
    return assign_by_winners(plan, step, kernels);
  }
  scatter_by_sorting(plan, step, kernels);
}

}  // namespace nk::gpu
