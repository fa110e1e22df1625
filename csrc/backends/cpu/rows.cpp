#include <algorithm>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/reducer.h"
#include "backends/cpu/row_layout.h"
#include "backends/cpu/row_sweeps.h"
#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {
namespace {

// Takes a group of rows at a time through every stage, with tile programs and reducers.
class RowsKernel final : public Kernel {
 public:
  RowsKernel(const nk::Rows& rows, const Operation& operation) {
    const Dims& shape = operation.outputs[0].shape;
    const int last = static_cast<int>(shape.size()) - 1;
    RowStages cut(rows, operation.outputs, operation.inputs, rows.interleaved ? last - 1 : last);
    std::vector<RowSweeps> work;
    work.reserve(cut.stages.size());
    for (int i = 0; i < std::ssize(cut.stages); ++i)
      work.emplace_back(cut, i, operation, rows.interleaved);
    layout_ = RowLayout(operation, cut, rows.interleaved);
    groups_ = TileGrid(operation, shape, 0, last, {last - 1, layout_.group}, {});
    const auto is_large = [](const Operand& x) { return x.distinct_bytes() >= kUncachedBytes; };
    is_large_ = std::ranges::any_of(operation.outputs, is_large);
    for (int i = cut.output_count; i < cut.operand_count; ++i) {
      const RowLayout::Place& place = layout_.places[i];
      if (is_large(operation.inputs[i - cut.output_count]) && place.along == 1 &&
          place.across == layout_.length)
        prefetched_.push_back(i);
    }

    std::int64_t cost = 0;
    for (std::size_t i = 0; i < cut.stages.size(); ++i) {
      Stage& stage = stages_.emplace_back();
      if (!cut.stages[i].per_row.outputs.empty())
        stage.per_row = add_part(cut.stages[i].per_row, cut);
      for (const RowStages::Part& sweep : work[i].sweeps) {
        stage.sweeps.push_back(add_part(sweep, cut));
        cost += 2 * parts_.back().program.cost();
      }
      for (const RowSweeps::Fold& fold : work[i].folds) stage.folds.push_back(prepare_fold(fold));
      cost += std::ssize(stage.folds);
      steps_ += std::ssize(stage.sweeps) + std::ssize(stage.folds);
    }
    steps_ *= ceil_div(layout_.length, layout_.stretch);
    runs_ = Runs(groups_.count(), element_count(shape) * cost / 2);
  }

  void launch(const Arguments& arguments) const override {
    // In place, the lines are in the cache already.
    const bool streaming = is_large_ && !is_in_place(arguments);
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      Task task{arguments, streaming, first, last};
      start_runners(task);
    });
  }

 private:
  struct Part {
    TileProgram program;
    // Its outputs, then its inputs.
    std::vector<int> values;
    bool may_stream;
    // Whether it takes a group as one long row.
    bool is_flat;
  };

  struct Fold : RowSweeps::Fold {
    Reducer reducer;
    // Null if the reducer must fold the rows.
    RowFold fold_rows;
    std::int64_t field_bytes;
  };

  // Parts are given by their positions.
  struct Stage {
    std::optional<std::size_t> per_row;
    std::vector<std::size_t> sweeps;
    std::vector<Fold> folds;
  };

  struct Task {
    const Arguments& arguments;
    bool streaming;
    // Of the groups.
    std::int64_t first;
    std::int64_t last;
    // One for each part.
    SmallVector<TileRunner*, 16> runners;
    // Of the present group: where each value starts, its rows, and the number of its stretch.
    Addresses starts;
    std::int64_t rows = 0;
    std::int64_t stretch = 0;
    // How many shares of the next group have been asked for.
    std::int64_t fetched = 0;
  };

  std::size_t add_part(const RowStages::Part& part, const RowStages& cut) {
    std::vector<int> values(part.outputs.begin(), part.outputs.end());
    values.insert(values.end(), part.inputs.begin(), part.inputs.end());
    const bool is_per_row = cut.values[values[0]].is_per_row;
    // Only generated code can stream some of its outputs and not others.
    const auto outputs =
        std::ranges::count_if(part.outputs, [&](int i) { return cut.is_output(i); });
    const bool may_stream =
        is_large_ && !is_per_row &&
        outputs >= (generated_set() == VectorSet::none ? std::ssize(part.outputs) : 1);
    const bool is_flat = std::ranges::all_of(values, [&](int i) { return layout_.is_gapless(i); });
    std::vector<TileLayout> layouts;
    for (const int value : values) {
      const RowLayout::Place& place = layout_.places[value];
      layouts.push_back(is_per_row ? TileLayout{place.dtype, 0, place.across}
                                   : layout_.tile_of(value));
      layouts.back().is_cached = !cut.is_operand(value);
    }
    const auto [rows, columns] = is_per_row ? Extents{1, layout_.group}
                                            : extents_of(layout_.group, layout_.stretch, is_flat);
    parts_.push_back({TileProgram(part.program, layouts, rows, columns, may_stream),
                      std::move(values), may_stream, is_flat});
    return parts_.size() - 1;
  }

  Fold prepare_fold(const RowSweeps::Fold& fold) {
    RowLayout::Place& total = layout_.places[fold.total];
    const Reducer reducer = kernel_set().find_reducer(fold.reduction, total.dtype);
    const RowFold fold_rows =
        kernel_set().find_row_fold(fold.reduction, total.dtype, fold.factors.size() == 2);
    const std::int64_t field_bytes =
        round_up(layout_.group * itemsize(total.dtype), kWidestVectorBytes);
    // A reducer leaves its results in its first field.
    total.offset = layout_.reserve(reducer.fields * field_bytes);
    return {fold, reducer, layout_.interleaved ? nullptr : fold_rows, field_bytes};
  }

  // A tile's rows and columns.
  using Extents = std::pair<std::int64_t, std::int64_t>;
  Extents extents_of(std::int64_t rows, std::int64_t length, bool is_flat) const {
    if (is_flat) return {1, rows * length};
    return layout_.interleaved ? Extents{length, rows} : Extents{rows, length};
  }

  // Runners take their memory from a stack, so each lives in a frame of its own.
  void start_runners(Task& task) const {
    if (task.runners.size() == parts_.size()) return run_groups(task);
    const Part& part = parts_[task.runners.size()];
    TileRunner runner(part.program, task.arguments.scalars, part.may_stream && task.streaming);
    task.runners.push_back(&runner);
    start_runners(task);
    task.runners.pop_back();
  }

  void run_groups(Task& task) const {
    const Workspace workspace(layout_.workspace_bytes);
    for (std::int64_t group = task.first; group < task.last; ++group) {
      task.starts = addresses_of(task.arguments);
      task.rows = groups_.locate(group, task.starts).rows;
      task.fetched = 0;
      for (const RowLayout::Place& place : std::span(layout_.places).subspan(task.starts.size()))
        task.starts.push_back(workspace.data() + place.offset);
      for (const Stage& stage : stages_) {
        if (stage.per_row) run_part(task, *stage.per_row, {1, task.rows});
        if (!stage.sweeps.empty() || !stage.folds.empty()) run_elements(task, stage);
      }
    }
  }

  std::byte* address(const Task& task, int value) const {
    return task.starts[value] + task.stretch * layout_.places[value].stretch_bytes;
  }

  void run_part(const Task& task, std::size_t part, Extents extents) const {
    Addresses addresses;
    for (const int value : parts_[part].values) addresses.push_back(address(task, value));
    // Each group's totals lie where the last one's did.
    if (layout_.interleaved && task.stretch == 0) task.runners[part]->forget_inputs();
    task.runners[part]->run(addresses.data(), extents.first, extents.second);
  }

  // Memory would idle while the later stages run, so each step asks for a share of the next group.
  void prefetch(Task& task) const {
    for (const int value : prefetched_) {
      const std::int64_t bytes = task.rows * layout_.length * itemsize(layout_.places[value].dtype);
      const std::int64_t share = ceil_div(bytes, steps_);
      // The place need not exist, and so is reckoned as an integer.
      const std::uintptr_t first =
          reinterpret_cast<std::uintptr_t>(task.starts[value]) + bytes + task.fetched * share;
      for (std::int64_t i = 0; i < share; i += kCacheLine) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(first + i), 0, 2);
      }
    }
    ++task.fetched;
  }

  void run_folds(Task& task, const Stage& stage, std::int64_t length, bool first) const {
    for (const Fold& fold : stage.folds) {
      if (fold.goes_first != first) continue;
      const Partials partials{task.starts[fold.total], fold.field_bytes};
      std::array<RowFactor, 2> factors{};
      for (std::size_t i = 0; i < fold.factors.size(); ++i) {
        const auto [value, centre] = fold.factors[i];
        factors[i].tile = {address(task, value), layout_.tile_of(value).row_stride};
        if (centre != RowSweeps::kNoCentre) factors[i].centres = task.starts[centre];
      }
      const Tile tile = factors[0].tile;
      if (task.stretch == 0) fold.reducer.start(partials, task.rows);
      if (fold.fold_rows != nullptr) {
        fold.fold_rows(partials.data, factors, task.rows, length);
      } else if (layout_.interleaved) {
        fold.reducer.fold_columns(partials, {tile}, length, task.rows, 0, 1);
      } else {
        fold.reducer.fold_rows(partials, {tile}, task.rows, length, 0);
      }
      prefetch(task);
    }
  }

  void run_elements(Task& task, const Stage& stage) const {
    for (std::int64_t done = 0; done < layout_.length; done += layout_.stretch, ++task.stretch) {
      const std::int64_t length = std::min(layout_.stretch, layout_.length - done);
      run_folds(task, stage, length, true);
      for (const std::size_t sweep : stage.sweeps) {
        run_part(task, sweep, extents_of(task.rows, length, parts_[sweep].is_flat));
        prefetch(task);
      }
      run_folds(task, stage, length, false);
    }
    task.stretch = 0;
    for (const Fold& fold : stage.folds) {
      if (fold.fold_rows == nullptr && fold.reducer.finish != nullptr)
        fold.reducer.finish({task.starts[fold.total], fold.field_bytes}, task.rows);
    }
  }

  RowLayout layout_;
  TileGrid groups_;
  std::vector<Part> parts_;
  std::vector<Stage> stages_;
  std::vector<int> prefetched_;
  // How many sweeps and folds a group takes.
  std::int64_t steps_ = 0;
  bool is_large_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const nk::Rows& rows, const Operation& operation) {
  return std::make_unique<RowsKernel>(rows, operation);
}

}  // namespace nk::cpu
