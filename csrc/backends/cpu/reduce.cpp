#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/narrow_extremes.h"
#include "backends/cpu/reduce_plan.h"
#include "backends/cpu/tiles/tile_program.h"
#include "core/operations/sum_pairs.h"

namespace nk::cpu {
namespace {

using Fold = ReducePlan::Fold;

// With fewer groups of outputs than this, the reduced axes are shared out too.
constexpr std::int64_t kEnoughTasks = 64;

// A group is the outputs of one tile. Each group's reduced tiles are folded in `parts_` runs.
class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const Reduce& reduce, const Operation& operation)
      : plan_(plan_reduce(reduce, operation)),
        outputs_(static_cast<int>(operation.outputs.size())) {
    const Dims& shape = operation.inputs[0].shape;
    const int kept_rank = static_cast<int>(operation.outputs[0].shape.size());
    groups_ = TileGrid(operation, shape, 0, kept_rank, plan_.kept(), {});
    reduced_ = TileGrid(operation, shape, kept_rank, static_cast<int>(shape.size()), plan_.row,
                        plan_.column);

    const DType dtype = reduce.element.dtype_of(reduce.element.outputs[0]);
    const bool is_position = gives_position(reduce.reduction);
    const DType result = is_position ? DType::int64 : real_dtype(dtype);
    totals_ = is_complex(dtype) ? 2 : outputs_;
    value_size_ = itemsize(dtype);
    total_size_ = itemsize(real_dtype(dtype));
    copy_ = kernel_set().find_copy(dtype);
    const auto source = [&](int input) {
      const Operand& operand = operation.inputs[input];
      return Source{outputs_ + input, stride_along(operand, plan_.row.axis),
                    stride_along(operand, plan_.kept().axis),
                    stride_along(operand, plan_.column.axis)};
    };
    for (const int input : plan_.tile_inputs) {
      tiles_.push_back(source(input));
    }
    for (const int input : plan_.field_inputs) {
      fields_.push_back(source(input));
    }
    if (!plan_.is_direct) prepare_element(reduce.element, operation);

    // Reading a float32 is about twice as fast as a map. Threads share a float64 array from the
    // size at which they share its map, or the data would move between their caches.
    const std::int64_t elements = element_count(shape);
    const std::int64_t work = plan_.is_direct ? elements * totals_ * total_size_ / 8
                                              : elements * (totals_ + element_.cost()) / 2;
    // A position is the same however it is cut, and only one part can end a search early.
    cut_into_parts(is_position && num_threads() == 1 ? 0 : work,
                   elements / element_count(operation.outputs[0].shape));
    narrow_groups(operation);

    const TileAxis kept = plan_.kept();
    std::vector<TileLayout> layouts;
    for (const Operand& output : operation.outputs) {
      layouts.push_back({output.dtype, 0, stride_along(output, kept.axis)});
    }
    layouts.insert(layouts.end(), totals_, {result, 0, 1});
    finish_ =
        TileProgram(is_position ? cast_program(result, result) : with_real_terms(reduce).finish,
                    layouts, 1, kept.size);

    // The extra line keeps long fields out of each other's cache sets.
    field_bytes_ = round_up(kept.size * plan_.joined_rows * itemsize(result), kWidestVectorBytes) +
                   (kept.size > kWidestVectorBytes ? kWidestVectorBytes : 0);
    partials_bytes_ = plan_.reducer.fields * field_bytes_;
    is_short_ = plan_.fold == Fold::columns && plan_.reducer.reduce_short_columns != nullptr &&
                plan_.joined_rows == 1 && reduced_.count() == 1 && plan_.row.size <= kShortColumn;
    share_out(work);
  }

  void launch(const Arguments& arguments) const override {
    runs_.share_out(
        [&](std::int64_t first, std::int64_t last) { fold_parts(arguments, first, last); });
    if (parts_ == 1) return;
    merge_runs_.share_out(
        [&](std::int64_t first, std::int64_t last) { merge_parts(arguments, first, last); });
  }

 private:
  // Where something that the reducer reads lies, as an index into Addresses.
  struct Source {
    int operand;
    std::int64_t row_stride;
    std::int64_t output_stride = 0;
    std::int64_t column_stride = 1;
  };

  // The element program's buffers take the places of the last outputs.
  void prepare_element(const Program& element, const Operation& operation) {
    const int values = static_cast<int>(element.outputs.size());
    std::vector<TileLayout> layouts;
    for (int i = 0; i < values; ++i) {
      tiles_.push_back({outputs_ - values + i, plan_.column.size});
      layouts.push_back({element.dtype_of(element.outputs[i]), plan_.column.size, 1});
    }
    for (const Operand& input : operation.inputs) {
      layouts.push_back({input.dtype, stride_along(input, plan_.row.axis),
                         stride_along(input, plan_.column.axis)});
    }
    element_ = TileProgram(element, layouts, plan_.row.size, plan_.column.size);
    buffer_bytes_ = round_up(plan_.row.size * plan_.column.size * value_size_, kWidestVectorBytes);
  }

  // The order of the additions follows from this, so it never depends on the number of threads.
  void cut_into_parts(std::int64_t work, std::int64_t depth) {
    const std::int64_t tasks = std::clamp<std::int64_t>(work / kTaskElements, 1, kEnoughTasks);
    // Each part must dwarf the merging of its partials, all the more once there are many tasks.
    constexpr std::int64_t kLeastPart = 64;
    constexpr std::int64_t kGoodPart = 256;
    const std::int64_t few =
        std::min(ceil_div(kEnoughTasks / 4, groups_.count()), ceil_div(depth, kLeastPart));
    const std::int64_t parts =
        std::min(ceil_div(tasks, groups_.count()), std::max(few, depth / kGoodPart));
    tiles_per_part_ = ceil_div(reduced_.count(), parts);
    parts_ = ceil_div(reduced_.count(), tiles_per_part_);
  }

  // Long rows are read fastest, but many threads need more tasks, and more groups to merge side by
  // side. No column's result depends on the others in its group.
  void narrow_groups(const Operation& operation) {
    constexpr std::int64_t kTasksPerThread = 4;
    constexpr std::int64_t kLongRow = 1024;
    if (plan_.fold != Fold::columns || !plan_.is_direct) return;
    const int kept_rank = static_cast<int>(operation.outputs[0].shape.size());
    while (plan_.column.size >= 2 * kLongRow &&
           groups_.count() * parts_ < kTasksPerThread * (num_threads() - 1)) {
      plan_.column.size = round_up(plan_.column.size / 2, kWidestVectorBytes);
      groups_ = TileGrid(operation, operation.inputs[0].shape, 0, kept_rank, plan_.column, {});
    }
  }

  void share_out(std::int64_t work) {
    runs_ = Runs(groups_.count() * parts_, work);
    if (parts_ == 1) return;
    const std::int64_t bytes = groups_.count() * parts_ * partials_bytes_;
    scratch_bytes.push_back(bytes);
    // The partials lie in other cores' caches, so a byte costs about what an element does.
    merge_runs_ = Runs(groups_.count(), bytes / 2);
  }

  Partials stored_partials(const Arguments& arguments, std::int64_t item) const {
    return {arguments.scratch[0].address() + item * partials_bytes_, field_bytes_};
  }

  void start(Partials partials, const Addresses& origin, std::int64_t count) const {
    plan_.reducer.start(partials, count * plan_.joined_rows);
    int field = plan_.reducer.fields - static_cast<int>(fields_.size());
    for (const Source& source : fields_) {
      copy_({partials.field(field++), count}, {origin[source.operand], 0, source.output_stride},
            plan_.joined_rows, count);
    }
  }

  void fold_parts(const Arguments& arguments, std::int64_t first, std::int64_t last) const {
    const Workspace workspace(partials_bytes_ + std::ssize(tiles_) * buffer_bytes_);
    std::optional<TileRunner> element;
    if (!plan_.is_direct) element.emplace(element_, arguments.scalars);
    TileRunner finish(finish_, arguments.scalars);

    for (std::int64_t item = first; item < last; ++item) {
      const std::int64_t group = parts_ == 1 ? item : item / parts_;
      Addresses origin = addresses_of(arguments);
      const std::int64_t count = groups_.locate(group, origin).rows;
      const Partials partials =
          parts_ == 1 ? Partials{workspace.data(), field_bytes_} : stored_partials(arguments, item);
      if (!is_short_) start(partials, origin, count);

      const std::int64_t begin = (item - group * parts_) * tiles_per_part_;
      const std::int64_t end = std::min(begin + tiles_per_part_, reduced_.count());
      for (std::int64_t tile = begin; tile < end; ++tile) {
        Addresses addresses = origin;
        TilePlace place = reduced_.locate(tile, addresses);
        if (plan_.fold != Fold::whole)
          (plan_.fold == Fold::rows ? place.rows : place.columns) = count;
        ReducedTiles tiles{};
        for (int i = 0; i < std::ssize(tiles_); ++i) {
          std::byte*& data = addresses[tiles_[i].operand];
          if (element) data = workspace.data() + partials_bytes_ + i * buffer_bytes_;
          tiles[i] = {data, tiles_[i].row_stride, tiles_[i].column_stride};
        }
        if (element) element->run(&addresses[tiles_[0].operand], place.rows, place.columns);
        fold_tiles(partials, count, tiles, place);
        if (is_settled(partials, count)) break;
      }
      for (std::int64_t half = plan_.joined_rows / 2; half > 0; half /= 2) {
        plan_.reducer.merge(partials, partials, half * count, half * count, half);
      }
      if (parts_ == 1) store(finish, origin, partials, count);
    }
  }

  bool is_settled(Partials partials, std::int64_t count) const {
    return plan_.reducer.is_settled != nullptr && count == 1 && plan_.fold != Fold::columns &&
           plan_.reducer.is_settled(partials, 0);
  }

  void fold_tiles(Partials partials, std::int64_t count, ReducedTiles tiles,
                  const TilePlace& place) const {
    const Reducer& reducer = plan_.reducer;
    const auto [rows, columns, position] = place;
    if (is_short_) return reducer.reduce_short_columns(partials.data, tiles, rows, columns);
    if (plan_.fold_short_rows != nullptr)
      return plan_.fold_short_rows(partials.data, {RowFactor{tiles[0]}}, rows, columns);
    if (plan_.fold == Fold::rows)
      return reducer.fold_rows(partials, tiles, rows, columns, position);
    if (plan_.fold == Fold::whole) {
      if (!plan_.is_direct) return reducer.fold_rows(partials, tiles, 1, rows * columns, position);
      for (; count > 0; --count, partials.data += total_size_) {
        reducer.fold_whole(partials, tiles, rows, columns);
        for (std::size_t i = 0; i < tiles_.size(); ++i) {
          tiles[i].data += tiles_[i].output_stride * value_size_;
        }
      }
      return;
    }
    const std::int64_t joined = plan_.joined_rows;
    const std::int64_t long_rows = rows / joined;
    for (Tile& tile : tiles) tile.row_stride *= joined;
    reducer.fold_columns(partials, tiles, long_rows, columns * joined, position, joined);
    if (const std::int64_t rest = rows - long_rows * joined; rest > 0) {
      for (Tile& tile : tiles) tile.data += long_rows * tile.row_stride * value_size_;
      reducer.fold_columns(partials, tiles, 1, columns * rest, position + rows - rest, joined);
    }
  }

  void merge_parts(const Arguments& arguments, std::int64_t first, std::int64_t last) const {
    TileRunner finish(finish_, arguments.scalars);
    for (std::int64_t group = first; group < last; ++group) {
      Addresses origin = addresses_of(arguments);
      const std::int64_t count = groups_.locate(group, origin).rows;
      const Partials partials = stored_partials(arguments, group * parts_);
      for (std::int64_t part = 1; part < parts_; ++part) {
        plan_.reducer.merge(partials, stored_partials(arguments, group * parts_ + part), 0, count,
                            0);
      }
      store(finish, origin, partials, count);
    }
  }

  void store(TileRunner& finish, const Addresses& origin, Partials partials,
             std::int64_t count) const {
    if (plan_.reducer.finish != nullptr && !is_short_) plan_.reducer.finish(partials, count);
    std::array<std::byte*, 4> addresses{};
    for (int i = 0; i < outputs_; ++i) addresses[i] = origin[i];
    for (int i = 0; i < totals_; ++i) addresses[outputs_ + i] = partials.field(i);
    finish.run(addresses.data(), 1, count);
  }

  ReducePlan plan_;
  int outputs_;
  // How many values `finish_` takes.
  int totals_;
  TileGrid groups_;
  TileGrid reduced_;
  TileProgram element_;
  TileProgram finish_;
  SmallVector<Source, 2> tiles_;
  SmallVector<Source, 2> fields_;
  CopyFunction copy_;
  // Whether each group is one tile of short columns.
  bool is_short_;
  // For each computed tile.
  std::int64_t buffer_bytes_ = 0;
  std::int64_t value_size_;
  std::int64_t total_size_;
  std::int64_t field_bytes_;
  std::int64_t partials_bytes_;
  std::int64_t parts_ = 1;
  std::int64_t tiles_per_part_ = 1;
  Runs runs_;
  Runs merge_runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Reduce& reduce, const Operation& operation) {
  if (std::unique_ptr<Kernel> kernel = prepare_truth_reduction(reduce, operation)) return kernel;
  return std::make_unique<ReduceKernel>(in_own_width(reduce, operation).value_or(reduce),
                                        operation);
}

}  // namespace nk::cpu
