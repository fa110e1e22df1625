#pragma once

#include <algorithm>
#include <span>

#include "backends/cpu/attention/routines.h"
#include "backends/cpu/gemm/loops.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "backends/cpu/tiles/tile_program.h"

// How attention's passes move blocks of their operands to and from scratch memory, and multiply
// them there. The queries of a group's heads are numbered in one run, since they share their keys.
namespace nk::cpu {

// An operand at one index of the batch axes, as a matrix.
class GroupMatrix {
 public:
  GroupMatrix() = default;
  GroupMatrix(const Operand& operand, Buffer buffer, std::int64_t batch);

  std::byte* at(std::int64_t row, std::int64_t column = 0) const {
    const std::int64_t head = row < length_ ? 0 : row / length_;
    return data_ + head * head_bytes_ + (row - head * length_) * row_bytes_ +
           column * column_bytes_;
  }

  // Calls visit(run) for the part of the rows that lies in each head.
  template <class Visit>
  void for_each_run(Range rows, const Visit& visit) const {
    for (std::int64_t row = rows.first; row < rows.end();) {
      const std::int64_t count = std::min(rows.end() - row, length_ - row % length_);
      visit(Range{row, count});
      row += count;
    }
  }

 private:
  std::byte* data_ = nullptr;
  std::int64_t length_ = 1;
  std::int64_t head_bytes_ = 0;
  std::int64_t row_bytes_ = 0;
  std::int64_t column_bytes_ = 0;
};

TileLayout matrix_layout(const Operand& operand);

// Moves rows between an operand and a block of the compute dtype, whose own rows are padded with
// zeros to whole vectors.
class RowTransfer {
 public:
  enum class Way : std::uint8_t { load, store };

  // If it `scales`, it multiplies by the launch's first scalar.
  RowTransfer(Way way, const Operand& operand, std::int64_t most_rows, std::int64_t lanes,
              bool scales = false);

  std::int64_t step() const { return step_; }
  void run(const GroupMatrix& matrix, Range rows, void* block, const Arguments& arguments) const;

 private:
  Way way_;
  std::int64_t width_;
  std::int64_t step_;
  std::int64_t step_bytes_;
  TileProgram program_;
};

// Cuts one thread's scratch memory into blocks that start on cache lines.
template <class T>
class BlockCutter {
 public:
  // Gives the block's offset.
  std::int64_t take(std::int64_t count) {
    return std::exchange(size_, size_ + round_up<std::int64_t>(count, kCacheLine / sizeof(T)));
  }
  std::size_t bytes(int threads) const { return threads * size_ * sizeof(T); }
  T* start(Buffer scratch, int slot) const {
    return reinterpret_cast<T*>(scratch.address()) + slot * size_;
  }

 private:
  std::int64_t size_ = 0;
};

// The right operand of a product. Its columns are readable in whole vectors.
template <class T>
struct RightBlock {
  Rows<const T> first_panel;
  std::int64_t panel_step;
};

template <class T>
class BlockProducts {
 public:
  BlockProducts() : routines(find_routines()), kernels_(routines.products()) {}

  std::int64_t lanes() const { return kernels_.tile.lanes; }
  std::int64_t panel_width() const { return kernels_.tile.columns; }

  RightBlock<T> by_rows(const T* data, std::int64_t step) const {
    return {{data, step}, panel_width()};
  }

  // The transpose of a matrix, in whole panels that follow one another.
  RightBlock<T> transposed(T* panels, Matrix<const T> from, std::int64_t rows,
                           std::int64_t columns) const {
    const std::int64_t width = panel_width();
    for (std::int64_t row = 0; row < rows; row += width) {
      T* panel = panels + row * columns;
      if (rows - row < width) std::fill_n(panel, width * columns, T(0));
      routines.pack({panel, width}, from.from(row, 0).transposed(), columns,
                    std::min(width, rows - row));
    }
    return {{panels, width}, width * columns};
  }

  // sums = left @ right, or with `adds`, sums += left @ right. `columns` is whole vectors.
  void multiply(Rows<T> sums, Rows<const T> left, RightBlock<T> right, std::int64_t rows,
                std::int64_t columns, std::int64_t depth, bool adds) const {
    const std::int64_t panels = columns / panel_width();
    const auto run = [&](std::int64_t panel, std::int64_t count) {
      if (count == 0) return;
      const Rows<T> to = sums.from(0, panel * panel_width());
      kernels_.multiply_tiles({rows, count, depth, left,
                               right.first_panel.from(0, panel * right.panel_step),
                               right.panel_step, adds ? to : Rows<T>{}, to});
    };
    run(0, panels * panel_width());
    run(panels, columns - panels * panel_width());
  }

  // sums = left @ right^T, which needs no transposed copy but adds up each vector's lanes.
  void multiply_rows(Rows<T> sums, Rows<const T> left, Rows<const T> right, std::int64_t rows,
                     std::int64_t columns, std::int64_t depth) const {
    kernels_.multiply_dots({rows, columns, depth, left, {right.data, 1}, right.step, {}, sums});
  }

  T dot(const T* a, const T* b, std::int64_t count) const {
    T sum;
    multiply_rows({&sum}, {a}, {b}, 1, 1, count);
    return sum;
  }

  const AttentionRoutines<T>& routines;

 private:
  static const AttentionRoutines<T>& find_routines() {
    if constexpr (std::is_same_v<T, float>) {
      return kernel_set().attention->for_float;
    } else {
      return kernel_set().attention->for_double;
    }
  }

  const Microkernels<T>& kernels_;
};

// Gives a block of the keys or the values in the compute dtype.
template <class T>
class KeyReader {
 public:
  KeyReader(const Operand& operand, std::int64_t most_rows, std::int64_t lanes)
      : layout_(matrix_layout(operand)),
        load_(RowTransfer::Way::load, operand, most_rows, lanes),
        is_unpadded_(operand.shape.back() == load_.step()) {}

  std::int64_t step() const { return load_.step(); }
  // Whether `with_any_strides` gives contiguous rows.
  bool gives_rows() const { return !is_compute_dtype(layout_.dtype) || layout_.column_stride == 1; }

  Rows<const T> copy(const GroupMatrix& matrix, Range keys, T* block,
                     const Arguments& arguments) const {
    load_.run(matrix, keys, block, arguments);
    return {block, step()};
  }
  // These two use `block` only if they must.
  Matrix<const T> with_any_strides(const GroupMatrix& matrix, Range keys, T* block,
                                   const Arguments& arguments) const {
    if (!is_compute_dtype(layout_.dtype))
      return {copy(matrix, keys, block, arguments).data, step(), 1};
    return {reinterpret_cast<T*>(matrix.at(keys.first)), layout_.row_stride, layout_.column_stride};
  }
  Rows<const T> in_vectors(const GroupMatrix& matrix, Range keys, T* block,
                           const Arguments& arguments) const {
    if (!is_compute_dtype(layout_.dtype) || layout_.column_stride != 1 || !is_unpadded_)
      return copy(matrix, keys, block, arguments);
    return {reinterpret_cast<T*>(matrix.at(keys.first)), layout_.row_stride};
  }

 private:
  TileLayout layout_;
  RowTransfer load_;
  bool is_unpadded_;
};

// How many keys make a block: at most `most`, and fewer if they would crowd the L2 cache.
std::int64_t keys_per_block(const Attention::Extents& extents, std::int64_t itemsize,
                            std::int64_t most);

// An operation's work, in the thread pool's grains.
double attention_grains(const Operation& operation);

// Calls body(task, slot) for each task, on one thread if the work is too little for more.
template <class Body>
void run_attention_tasks(std::int64_t count, int threads, double grains, const Body& body) {
  const ThreadChoice choice(grains);
  parallel_for(count, grains < 2 || choice.is_alone() ? 1 : threads, body);
}

}  // namespace nk::cpu
