#include "backends/cpu/conv/transfer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace nk::cpu {
namespace {

// Orders the axes by their strides in the source, innermost first, and joins those that adjoin on
// both sides. Those left over have a count of 1, and come last.
void simplify(CopyAxes& axes) {
  CopyAxes sorted;
  std::size_t rank = 0;
  for (const CopyAxis& axis : axes) {
    if (axis.count == 1) continue;
    std::size_t i = rank++;
    for (; i > 0 && std::abs(sorted[i - 1].from) > std::abs(axis.from); --i) {
      sorted[i] = sorted[i - 1];
    }
    sorted[i] = axis;
  }
  axes = {};
  axes[0] = sorted[0];
  for (std::size_t i = 1, last = 0; i < rank; ++i) {
    CopyAxis& inner = axes[last];
    if (sorted[i].to == inner.to * inner.count && sorted[i].from == inner.from * inner.count) {
      inner.count *= sorted[i].count;
    } else {
      axes[++last] = sorted[i];
    }
  }
}

// Calls visit(to, from) with each offset along the axes.
template <class Visit>
void for_each_place(const CopyAxes& axes, const Visit& visit) {
  std::array<std::int64_t, std::tuple_size_v<CopyAxes>> index{};
  std::int64_t to = 0;
  std::int64_t from = 0;
  for (std::size_t i = 0; i < axes.size();) {
    visit(to, from);
    for (i = 0; i < axes.size(); ++i) {
      to += axes[i].to;
      from += axes[i].from;
      if (++index[i] < axes[i].count) break;
      to -= axes[i].to * axes[i].count;
      from -= axes[i].from * axes[i].count;
      index[i] = 0;
    }
  }
}

// Stores plain sums one by one, a column at a time, where runs are too short or sparse for vectors.
template <class T>
void scatter(std::byte* output, std::int64_t column_stride, std::int64_t columns,
             const CopyAxis& run, const CopyAxes& axes, Tile sums, std::byte* spare) {
  auto* const starts = reinterpret_cast<Pair*>(spare);
  Pair* end = starts;
  for_each_place(axes, [&](std::int64_t offset, std::int64_t row) {
    *end++ = {offset, row * sums.row_stride};
  });
  for (std::int64_t column = 0; column < columns; ++column) {
    for (const Pair* start = starts; start != end; ++start) {
      T* to = reinterpret_cast<T*>(output) + column * column_stride + (*start)[0];
      const T* from = reinterpret_cast<const T*>(sums.data) + column + (*start)[1];
      for (std::int64_t i = 0; i < run.count; ++i) to[i * run.to] = from[i * sums.row_stride];
    }
  }
}

}  // namespace

void gather_block(const ConvolutionRoutines& routines, std::byte* to, std::byte* from,
                  CopyAxes axes) {
  simplify(axes);
  CopyAxis columns;
  for (CopyAxis& axis : axes) {
    if (axis.to == 1) columns = std::exchange(axis, {});
  }
  // The source's innermost axis makes a transposition, unless it is too short to be worth a call.
  CopyAxis* chosen = axes.data();
  for (CopyAxis& axis : axes) {
    if (chosen->count < routines.microtile.lanes && axis.count > chosen->count) chosen = &axis;
  }
  const CopyAxis rows = std::exchange(*chosen, {});
  for_each_place(axes, [&](std::int64_t there, std::int64_t here) {
    routines.widen({to + there * routines.microtile.itemsize, rows.to},
                   {from + here * routines.storage_size, rows.from, columns.from}, rows.count,
                   columns.count);
  });
}

Operands operands_of_group(Operands operands, const Correlation& correlation, std::int64_t group,
                           std::int64_t storage_size) {
  const auto shift = [&](std::byte*& address, const Layout& layout) {
    if (address != nullptr) address += (layout.offset + group * layout.group) * storage_size;
  };
  shift(operands.image, correlation.image);
  shift(operands.right, correlation.right);
  shift(operands.bias, correlation.bias);
  shift(operands.output, correlation.output);
  return operands;
}

void pack_right(const ConvolutionRoutines& routines, std::byte* panels, std::byte* right,
                const Layout& layout, const Boxes& depth, const Box& box, Range columns) {
  const std::int64_t width = routines.microtile.columns;
  const std::int64_t panel_size = width * depth.padded(box).size();
  const Triple strides = depth.dense_strides(box, width);
  right += (dot(box.first, layout.axes) + columns.first * layout.column) * routines.storage_size;
  CopyAxes axes;
  for (int i = 0; i < 3; ++i) axes[i] = {box.count[i], strides[i], layout.axes[i]};
  const auto pack = [&](std::int64_t first, std::int64_t count, std::int64_t each) {
    axes[3] = {count, panel_size, width * layout.column};
    axes[4] = {each, 1, layout.column};
    gather_block(routines, panels + first * panel_size * routines.microtile.itemsize,
                 right + first * width * layout.column * routines.storage_size, axes);
  };
  const std::int64_t whole = columns.count / width;
  if (panel_size > width * box.size())
    std::memset(panels, 0, whole * panel_size * routines.microtile.itemsize);
  if (whole > 0 && layout.column == 1) {
    CopyAxes others = axes;
    simplify(others);
    const CopyAxis rows =
        std::exchange(*std::ranges::max_element(others, {}, &CopyAxis::count), {});
    for_each_place(others, [&](std::int64_t there, std::int64_t here) {
      routines.deal({panels + there * routines.microtile.itemsize, rows.to}, panel_size,
                    {right + here * routines.storage_size, rows.from}, rows.count, whole * width);
    });
  } else if (whole > 0) {
    pack(0, whole, width);
  }
  if (const std::int64_t rest = columns.count % width; rest > 0) {
    // Idle lanes must not hold subnormals, which are slow.
    const std::int64_t bytes = panel_size * routines.microtile.itemsize;
    std::memset(panels + whole * bytes, 0, bytes);
    pack(whole, 1, rest);
  }
}

void deliver_sums(const ConvolutionRoutines& routines, const Operands& operands,
                  const Correlation& correlation, const Boxes& rows, const Box& box, Range columns,
                  Tile sums, std::byte* spare) {
  const std::int64_t size = routines.storage_size;
  const std::int64_t itemsize = routines.microtile.itemsize;
  const Layout& layout = correlation.output;
  const Triple numbers = rows.dense_strides(box, 1);
  CopyAxes axes;
  for (int i = 0; i < 3; ++i) axes[i] = {box.count[i], layout.axes[i], numbers[i]};
  simplify(axes);
  // Padding may part the rows that are left, where a box is one element wide.
  const CopyAxis run = axes[0].from == 1 ? std::exchange(axes[0], {}) : CopyAxis{};
  std::byte* output =
      operands.output + (dot(box.first, layout.axes) + columns.first * layout.column) * size;
  const std::int64_t bias_step = correlation.bias.column;
  std::byte* bias = operands.bias + columns.first * bias_step * size;

  if (correlation.is(Technique::narrow)) {
    // One call takes a run of each column, or else many runs of the only one.
    const bool is_lone = columns.count == 1;
    const CopyAxis runs = is_lone ? std::exchange(axes[1], {})
                                  : CopyAxis{columns.count, layout.column, sums.row_stride};
    return for_each_place(axes, [&](std::int64_t offset, std::int64_t row) {
      const Tile to{output + offset * size, runs.to, run.to};
      const Tile from{sums.data + row * itemsize, runs.from};
      if (operands.is_plain && run.to == 1) return routines.copy(to, from, runs.count, run.count);
      routines.blend(operands.blending, to, from, {bias, is_lone ? 0 : bias_step, 0}, runs.count,
                     run.count);
    });
  }
  if (run.count == 1 || (columns.count > 1 && std::abs(layout.column) < std::abs(run.to))) {
    return for_each_place(axes, [&](std::int64_t offset, std::int64_t row) {
      const Tile to{output + offset * size, run.to, layout.column};
      const Tile from{sums.data + row * sums.row_stride * itemsize, sums.row_stride};
      if (operands.is_plain && layout.column == 1) {
        routines.copy(to, from, run.count, columns.count);
      } else {
        routines.blend(operands.blending, to, from, {bias, 0, bias_step}, run.count, columns.count);
      }
    });
  }

  if (operands.is_plain && (run.to != 1 || run.count < routines.microtile.lanes)) {
    const auto store = itemsize == sizeof(float) ? scatter<float> : scatter<double>;
    return store(output, layout.column, columns.count, run, axes, sums, spare);
  }
  const std::int64_t height = rows.padded(box).size();
  for (std::int64_t first = 0; first < columns.count; first += kTransposedColumns) {
    const std::int64_t count = std::min(kTransposedColumns, columns.count - first);
    const auto transposed = [&](std::int64_t row) {
      return Tile{sums.data + (row * sums.row_stride + first) * itemsize, 1, sums.row_stride};
    };
    if (!operands.is_plain) routines.copy({spare, height}, transposed(0), count, height);
    for_each_place(axes, [&](std::int64_t offset, std::int64_t row) {
      const Tile to{output + (offset + first * layout.column) * size, layout.column, run.to};
      if (operands.is_plain) return routines.copy(to, transposed(row), count, run.count);
      routines.blend(operands.blending, to, {spare + row * itemsize, height},
                     {bias + first * bias_step * size, bias_step, 0}, count, run.count);
    });
  }
}

}  // namespace nk::cpu
