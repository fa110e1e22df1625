#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/reduce_plan.h"
#include "backends/cpu/tile_program.h"

namespace nk::cpu {
namespace {

using Fold = ReducePlan::Fold;

// With fewer groups of outputs than this, the reduced axes are shared out too.
constexpr std::int64_t kEnoughTasks = 64;

// A group is the outputs of one tile. Each group's reduced tiles are folded in `parts_` runs.
class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const Reduce& reduce, const Operation& operation)
      : plan_(plan_reduce(reduce, operation)) {
    const Operand& output = operation.outputs[0];
    const Dims& shape = operation.inputs[0].shape;
    const int kept_rank = static_cast<int>(output.shape.size());
    groups_ = TileGrid(operation, shape, 0, kept_rank, plan_.row, plan_.column);
    reduced_ = TileGrid(operation, shape, kept_rank, static_cast<int>(shape.size()), plan_.row,
                        plan_.column);

    const DType dtype = reduce.element.dtype_of(reduce.element.outputs[0]);
    const bool is_position = gives_position(reduce.reduction);
    reducer_ = kernel_set().find_reducer(reduce.reduction, dtype);
    value_size_ = itemsize(dtype);
    extra_size_ = is_position ? itemsize(DType::int64) : value_size_;

    std::int64_t cost = 1;
    if (plan_.is_direct) {
      row_stride_ = stride_along(operation.inputs[0], plan_.row.axis);
    } else {
      row_stride_ = plan_.column.size;
      buffer_bytes_ = plan_.row.size * plan_.column.size * value_size_;
      std::vector<TileLayout> layouts{{dtype, row_stride_, 1}};
      for (const Operand& input : operation.inputs) {
        layouts.push_back({input.dtype, stride_along(input, plan_.row.axis),
                           stride_along(input, plan_.column.axis)});
      }
      element_ = TileProgram(reduce.element, layouts, plan_.row.size, plan_.column.size);
      cost += element_.cost();
    }

    const TileAxis kept = plan_.kept();
    const std::array layouts{TileLayout{output.dtype, 0, stride_along(output, kept.axis)},
                             TileLayout{is_position ? DType::int64 : dtype, 0, 1}};
    finish_ = TileProgram(is_position ? cast_program(DType::int64, DType::int64) : reduce.finish,
                          layouts, 1, kept.size);

    // Reading alone is about twice as fast as a map.
    const std::int64_t work = element_count(shape) * cost / 2;
    const std::int64_t tasks = std::clamp<std::int64_t>(work / kTaskElements, 1, kEnoughTasks);
    // Each part must dwarf the merging of its partials.
    constexpr std::int64_t kLeastPart = 64;
    const std::int64_t depth = element_count(shape) / element_count(output.shape);
    const std::int64_t parts =
        std::min(ceil_div(tasks, groups_.count()), ceil_div(depth, kLeastPart));
    tiles_per_part_ = ceil_div(reduced_.count(), parts);
    parts_ = ceil_div(reduced_.count(), tiles_per_part_);
    items_per_task_ = items_per_task(groups_.count() * parts_, work);
    const std::int64_t partials = kept.size * plan_.joined_rows;
    values_bytes_ = round_up(partials * value_size_, kWidestVectorBytes);
    partials_bytes_ = values_bytes_ + round_up(partials * extra_size_, kWidestVectorBytes);
    if (parts_ > 1) scratch_bytes.push_back(groups_.count() * parts_ * partials_bytes_);
  }

  void launch(const Arguments& arguments) const override {
    parallel_runs(
        groups_.count() * parts_, items_per_task_,
        [&](std::int64_t first, std::int64_t last) { fold_parts(arguments, first, last); });
    if (parts_ > 1) merge_parts(arguments);
  }

 private:
  Partials partials_at(std::byte* memory) const { return {memory, memory + values_bytes_}; }

  Partials stored_partials(const Arguments& arguments, std::int64_t item) const {
    return partials_at(arguments.scratch[0].address() + item * partials_bytes_);
  }

  void fold_parts(const Arguments& arguments, std::int64_t first, std::int64_t last) const {
    const Workspace workspace(partials_bytes_ + buffer_bytes_);
    std::optional<TileRunner> element;
    if (!plan_.is_direct) element.emplace(element_, arguments.scalars);
    TileRunner finish(finish_, arguments.scalars);

    for (std::int64_t item = first; item < last; ++item) {
      const std::int64_t group = parts_ == 1 ? item : item / parts_;
      Addresses origin = addresses_of(arguments);
      const TilePlace kept = groups_.locate(group, origin);
      const std::int64_t outputs = kept.rows * kept.columns;
      const Partials partials =
          parts_ == 1 ? partials_at(workspace.data()) : stored_partials(arguments, item);
      reducer_.start(partials, outputs * plan_.joined_rows);

      const std::int64_t start = (item - group * parts_) * tiles_per_part_;
      const std::int64_t end = std::min(start + tiles_per_part_, reduced_.count());
      for (std::int64_t tile = start; tile < end; ++tile) {
        Addresses addresses = origin;
        TilePlace place = reduced_.locate(tile, addresses);
        place.rows *= kept.rows;
        place.columns *= kept.columns;
        if (element) {
          addresses[0] = workspace.data() + partials_bytes_;
          element->run(addresses.data(), place.rows, place.columns);
        }
        fold_tile(partials, addresses[element ? 0 : 1], place);
      }
      for (std::int64_t half = plan_.joined_rows / 2; half > 0; half /= 2) {
        const std::int64_t count = half * outputs;
        const Partials upper{partials.values + count * value_size_,
                             partials.extras + count * extra_size_};
        reducer_.merge(partials, upper, count, half);
      }
      if (parts_ == 1) store(finish, origin[0], partials, outputs);
    }
  }

  void fold_tile(Partials partials, std::byte* data, const TilePlace& place) const {
    const auto [rows, columns, position] = place;
    if (plan_.fold == Fold::rows) {
      return reducer_.fold_rows(partials, {data, row_stride_}, rows, columns, position);
    }
    if (plan_.fold == Fold::whole) {
      return reducer_.fold_rows(partials, {data, 0}, 1, rows * columns, position);
    }
    const std::int64_t joined = plan_.joined_rows;
    const std::int64_t rest = rows & (joined - 1);
    const std::int64_t done = rows - rest;
    reducer_.fold_columns(partials, {data, row_stride_ * joined}, done / joined, columns * joined,
                          position, joined);
    if (rest > 0) {
      reducer_.fold_columns(partials, {data + done * row_stride_ * value_size_, 0}, 1,
                            columns * rest, position + done, joined);
    }
  }

  void merge_parts(const Arguments& arguments) const {
    TileRunner finish(finish_, arguments.scalars);
    for (std::int64_t group = 0; group < groups_.count(); ++group) {
      Addresses origin = addresses_of(arguments);
      const TilePlace kept = groups_.locate(group, origin);
      const std::int64_t outputs = kept.rows * kept.columns;
      const Partials partials = stored_partials(arguments, group * parts_);
      for (std::int64_t part = 1; part < parts_; ++part) {
        reducer_.merge(partials, stored_partials(arguments, group * parts_ + part), outputs, 0);
      }
      store(finish, origin[0], partials, outputs);
    }
  }

  void store(TileRunner& finish, std::byte* output, Partials partials, std::int64_t count) const {
    const std::array addresses{output, reducer_.finish(partials, count)};
    finish.run(addresses.data(), 1, count);
  }

  ReducePlan plan_;
  TileGrid groups_;
  TileGrid reduced_;
  Reducer reducer_;
  TileProgram element_;
  TileProgram finish_;
  // Of the tile that is folded.
  std::int64_t row_stride_;
  std::int64_t buffer_bytes_ = 0;
  std::int64_t value_size_;
  std::int64_t extra_size_;
  std::int64_t values_bytes_;
  std::int64_t partials_bytes_;
  std::int64_t parts_;
  std::int64_t tiles_per_part_;
  std::int64_t items_per_task_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Reduce& reduce, const Operation& operation) {
  return std::make_unique<ReduceKernel>(reduce, operation);
}

}  // namespace nk::cpu
