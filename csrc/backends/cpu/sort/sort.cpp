// Shares a sort's rows among the threads, and makes their elements adjacent.

#include <algorithm>

#include "backends/cpu/kernels.h"
#include "backends/cpu/sort/counting.h"
#include "backends/cpu/sort/network.h"
#include "backends/cpu/sort/splitting.h"
#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {
namespace {

// The elements in a grain of work (see thread_pool.h).
constexpr std::int64_t kSortGrain = 1 << 13;
// Strided rows are copied this many at a time, so that whole cache lines are used.
constexpr std::int64_t kStagedRows = 16;

// The axis along which a panel's rows lie: the nearest in memory, unless it is short.
int panel_axis(const Dims& shape) {
  const int last = static_cast<int>(shape.size()) - 2;
  if (shape[last] >= kNetworkLanes) return last;
  return static_cast<int>(std::max_element(shape.begin(), shape.end() - 1) - shape.begin());
}

// Whether the threads are better used on one row after another than on a row each.
bool shares_each_row(std::int64_t rows, std::int64_t length, std::int64_t threads) {
  constexpr double kEfficiency = 0.8;
  return kEfficiency * std::min(threads, length / kLeastShare) >
         static_cast<double>(rows) / ceil_div(rows, threads);
}

class SortKernel final : public Kernel {
 public:
  SortKernel(const Sort& sort, const Operation& operation) : plan_(sort, operation) {
    const Dims& shape = operation.inputs[0].shape;
    const std::int64_t elements = element_count(shape);
    const std::int64_t rows = elements / plan_.length;
    const bool is_network = plan_.method == SortPlan::Method::network;
    const int threads = num_threads();
    if (!is_network && shares_each_row(rows, plan_.length, threads)) row_threads_ = threads;

    const int axis = panel_axis(shape);
    const auto layout_of = [&](const Operand& x) {
      return Layout{x.strides[axis], x.strides.back(), x.shape.back(), itemsize(x.dtype),
                    kernel_set().find_copy(x.dtype)};
    };
    input_ = layout_of(operation.inputs[0]);
    if (sort.gives_values()) values_ = layout_of(operation.outputs[0]);
    if (sort.gives_indices()) indices_ = layout_of(operation.outputs.back());

    std::int64_t panel_rows = std::max<std::int64_t>(kSortGrain / plan_.length, 1);
    if (is_network) {
      network_ = SortingNetwork(plan_);
      panel_rows = network_.most_rows();
    } else if (input_.is_strided() || values_.is_strided() || indices_.is_strided()) {
      panel_rows = row_threads_ > 1 ? kStagedRows
                                    : std::min(kStagedRows, ceil_div<std::int64_t>(rows, threads));
      panel_rows = std::min(panel_rows, shape[axis]);
    }
    grid_ =
        TileGrid(operation, shape, 0, static_cast<int>(shape.size()) - 1, {axis, panel_rows}, {});
    grains_ = elements / kSortGrain;
    if (row_threads_ == 1)
      tasks_ = std::clamp<std::int64_t>(grains_, 1,
                                        std::min<std::int64_t>(grid_.count(), 256 * threads));
    slots_ = static_cast<int>(std::min<std::int64_t>(tasks_, threads));
    if (is_network) return;

    slot_bytes_ = plan_.word_size == 4 ? RowWords<std::uint32_t>::scratch_bytes(plan_)
                                       : RowWords<std::uint64_t>::scratch_bytes(plan_);
    for (Layout* layout : {&input_, &values_, &indices_}) {
      if (!layout->is_strided()) continue;
      layout->stage = slot_bytes_;
      slot_bytes_ += panel_rows * layout->staged_stride() * layout->size;
    }
    scratch_bytes = {static_cast<std::size_t>(slots_ * slot_bytes_)};
  }

  void launch(const Arguments& arguments) const override {
    const ThreadChoice choice(static_cast<double>(grains_));
    const int row_threads = choice.is_alone() ? 1 : row_threads_;
    parallel_for(tasks_, slots_, [&](std::int64_t task, int slot) {
      const std::int64_t end = grid_.count() * (task + 1) / tasks_;
      for (std::int64_t tile = grid_.count() * task / tasks_; tile < end; ++tile) {
        Addresses at = addresses_of(arguments);
        const std::int64_t rows = grid_.locate(tile, at).rows;
        const SortPanel panel{input_.tile(at.back()), values_.tile(at[0]),
                              indices_.tile(at[at.size() - 2]), rows};
        if (plan_.method == SortPlan::Method::network) {
          network_.sort(plan_, panel);
        } else {
          sort_rows(panel, arguments.scratch[0].address() + slot * slot_bytes_, row_threads);
        }
      }
    });
  }

 private:
  // Of an operand. Strides are in elements. An output that is not wanted has no length.
  struct Layout {
    bool is_strided() const { return length > 1 && column_stride != 1; }
    std::int64_t staged_stride() const { return in_odd_lines(length, size); }
    Tile tile(std::byte* data) const {
      return {length > 0 ? data : nullptr, row_stride, column_stride};
    }
    // Where the rows of `tile` are worked on.
    Tile adjacent(Tile tile, std::byte* scratch) const {
      return is_strided() ? Tile{scratch + stage, staged_stride()} : tile;
    }
    std::byte* element(Tile tile, std::int64_t row, std::int64_t column = 0) const {
      return tile.data + (row * tile.row_stride + column * tile.column_stride) * size;
    }
    void transfer(Tile to, Tile from, std::int64_t rows, int threads) const {
      if (!is_strided()) return;
      Chunks(0, length, threads).for_each([&](std::int64_t, std::int64_t begin, std::int64_t end) {
        for_each_tile(begin, end, [&](std::int64_t start, std::int64_t count) {
          copy({element(to, 0, start), to.row_stride, to.column_stride},
               {element(from, 0, start), from.row_stride, from.column_stride}, rows, count);
        });
      });
    }

    std::int64_t row_stride = 0;
    std::int64_t column_stride = 0;
    std::int64_t length = 0;
    std::int64_t size = 0;
    CopyFunction copy = nullptr;
    // Where a strided panel's copy lies in a slot's scratch.
    std::int64_t stage = 0;
  };

  void sort_rows(const SortPanel& panel, std::byte* scratch, int threads) const {
    const Tile input = input_.adjacent(panel.input, scratch);
    const Tile values = values_.adjacent(panel.values, scratch);
    const Tile indices = indices_.adjacent(panel.indices, scratch);
    input_.transfer(input, panel.input, panel.rows, threads);
    for (std::int64_t i = 0; i < panel.rows; ++i) {
      const SortRow row{input_.element(input, i), values_.element(values, i),
                        reinterpret_cast<std::int64_t*>(indices_.element(indices, i))};
      if (plan_.word_size == 8) {
        RowWords<std::uint64_t> words(plan_, row, scratch);
        SplittingSort(words, threads).run();
        continue;
      }
      RowWords<std::uint32_t> words(plan_, row, scratch);
      if (plan_.method == SortPlan::Method::counting) {
        sort_by_counting(words, threads);
      } else {
        SplittingSort(words, threads).run();
      }
    }
    values_.transfer(panel.values, values, panel.rows, threads);
    indices_.transfer(panel.indices, indices, panel.rows, threads);
  }

  SortPlan plan_;
  SortingNetwork network_;
  Layout input_;
  Layout values_;
  Layout indices_;
  TileGrid grid_;
  std::int64_t grains_ = 0;
  std::int64_t tasks_ = 1;
  // How many tasks may run at once, each with its own scratch, and how many threads each may use.
  int slots_ = 1;
  int row_threads_ = 1;
  std::int64_t slot_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Sort& sort, const Operation& operation) {
  return std::make_unique<SortKernel>(sort, operation);
}

}  // namespace nk::cpu
