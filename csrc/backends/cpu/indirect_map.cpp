#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "backends/cpu/kernels.h"
#include "backends/cpu/map_plan.h"

// The cuts of an indirect map divide its indices into cells, in each of which it is an ordinary
// map. A task takes a tile at a time through all the cells that it meets, so that thin cells along
// an edge find their cache lines loaded. Gathered inputs are first copied to a buffer of a tile's
// size.

namespace nk::cpu {
namespace {

// Large, since each tile pays a fixed price for every cell.
constexpr std::int64_t kCutTileElements = 1 << 15;
// Small, so that the buffers stay in the cache.
constexpr std::int64_t kGatheredTileElements = 1 << 12;
constexpr std::int64_t kIndirectTransposedRows = 64;

TileLayout layout_in(const MapPlan& plan, const Operand& operand) {
  return {operand.dtype, stride_along(operand, plan.row.axis), operand.strides[plan.column.axis]};
}

// Tiles are chosen as if each input's largest piece were all of it.
MapPlan plan_tiles(const IndirectMap& map, const Operation& operation) {
  const Dims& shape = operation.outputs[0].shape;
  Operation plain{Map(), operation.outputs};
  for (const IndirectMap::Group& group : map.groups()) {
    const Operand& first = operation.inputs[group.first];
    if (!group.is_gathered) plain.inputs.emplace_back(first.dtype, shape, first.strides);
  }
  return {plain, map.may_fault() ? kGatheredTileElements : kCutTileElements,
          kIndirectTransposedRows};
}

// Fills the buffer of one gathered input.
class TileGather {
 public:
  TileGather(const MapPlan& plan, const Dims& shape, const Operand& table, const Operand& indices)
      : rows_(plan.row.size), columns_(plan.column.size) {
    const Gather gather{table.shape.back(), table.strides.back()};
    const std::int64_t height = plan.row.axis == kNoAxis ? 1 : shape[plan.row.axis];
    for (const std::int64_t rows : {rows_, height % rows_}) {
      for (const std::int64_t columns : {columns_, shape.back() % columns_}) {
        if (rows == 0 || columns == 0) continue;
        const auto tile_of = [&](const TileLayout& layout) {
          return Operand{layout.dtype, {rows, columns}, {layout.row_stride, layout.column_stride}};
        };
        kernels_[variant(rows, columns)] = prepare_kernel(
            gather,
            normalize({gather,
                       {tile_of({table.dtype, columns_, 1})},
                       {tile_of(layout_in(plan, table)), tile_of(layout_in(plan, indices))}}));
      }
    }
  }

  void run(std::byte* buffer, std::byte* table, std::byte* indices, const TilePlace& tile) const {
    const std::array<Buffer, 3> buffers{{{buffer}, {table}, {indices}}};
    kernels_[variant(tile.rows, tile.columns)]->launch(
        {std::span(buffers).first(1), std::span(buffers).subspan(1)});
  }

 private:
  // The last tile along either axis may be smaller.
  std::size_t variant(std::int64_t rows, std::int64_t columns) const {
    return (rows < rows_ ? 2 : 0) + (columns < columns_ ? 1 : 0);
  }

  std::int64_t rows_;
  std::int64_t columns_;
  std::array<std::unique_ptr<Kernel>, 4> kernels_;
};

class IndirectMapKernel final : public Kernel {
 public:
  IndirectMapKernel(const IndirectMap& map, const Operation& operation)
      : shape_(operation.outputs[0].shape),
        output_count_(operation.outputs.size()),
        plan_(plan_tiles(map, operation)),
        cuts_(map.cuts(operation.operands())) {
    for (const Operand& output : operation.outputs) add_place(output, 0);
    for (std::size_t i = 0; i < operation.inputs.size(); ++i)
      add_place(operation.inputs[i], map.shift_of(i, operation.inputs[i]));
    for (const auto& [first, count, is_gathered] : map.groups()) {
      if (!is_gathered) continue;
      const Operand& table = operation.inputs[first];
      gathers_.push_back({{plan_, shape_, table, operation.inputs[first + 1]},
                          output_count_ + map.sources[first].input,
                          output_count_ + first,
                          buffer_bytes_});
      buffer_bytes_ +=
          round_up(plan_.row.size * plan_.column.size * itemsize(table.dtype), kWidestVectorBytes);
    }
    for (const Dims& bounds : cuts_) cell_counts_.push_back(std::ssize(bounds) - 1);
    cell_strides_ = contiguous_strides(cell_counts_);
    for (std::int64_t cell = 0; cell < element_count(cell_counts_); ++cell)
      add_cell(map, operation, cell);

    // The widest goes first, and brings in the memory at full speed.
    const Dims& bounds = cuts_.back();
    column_order_.resize(bounds.size() - 1);
    std::iota(column_order_.begin(), column_order_.end(), 0);
    std::ranges::sort(column_order_, {},
                      [&](std::int64_t i) { return std::pair(bounds[i] - bounds[i + 1], i); });
    const std::int64_t cost = cells_[0].program->cost() + 2 * std::ssize(gathers_);
    runs_ = Runs(plan_.grid.count(), element_count(shape_) * cost);
  }

  void launch(const Arguments& arguments) const override {
    const bool streaming = plan_.streams(arguments);
    const Addresses starts = addresses_of(arguments);
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      const Workspace buffers(buffer_bytes_);
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses none;
        run_tile(plan_.grid.locate(tile, none), starts, arguments.scalars, buffers.data(),
                 streaming);
      }
    });
  }

 private:
  // Where an operand has each index of the outputs, in bytes.
  struct Place {
    std::int64_t shift;
    Dims strides;
  };
  struct Gathered {
    TileGather gather;
    // Among the program's operands, and among the operation's.
    std::size_t input;
    std::size_t table;
    std::int64_t buffer_offset;
  };
  struct Cell {
    // Those of the operation that serve as the program's, outputs first.
    SmallVector<std::uint8_t, 32> operands;
    const TileProgram* program;
    // A single column runs as a row.
    bool is_column;
    bool may_stream;
  };

  void add_place(const Operand& operand, std::int64_t shift) {
    const std::int64_t size = itemsize(operand.dtype);
    Place& place = places_.emplace_back(Place{shift * size, operand.strides});
    for (std::int64_t& stride : place.strides) stride *= size;
  }

  void add_cell(const IndirectMap& map, const Operation& operation, std::int64_t number) {
    Dims corner;
    std::int64_t rows = 1;
    std::int64_t columns = 1;
    for (int axis = 0; axis < std::ssize(shape_); ++axis) {
      const std::int64_t i = number / cell_strides_[axis] % cell_counts_[axis];
      corner.push_back(cuts_[axis][i]);
      const std::int64_t extent = cuts_[axis][i + 1] - cuts_[axis][i];
      if (axis == plan_.row.axis) rows = std::min(extent, plan_.row.size);
      if (axis == plan_.column.axis) columns = std::min(extent, plan_.column.size);
    }
    Cell& cell = cells_.emplace_back(
        Cell{.is_column = columns == 1, .may_stream = plan_.is_large && columns >= kCacheLine});
    if (cell.is_column) std::swap(rows, columns);

    std::vector<TileLayout> layouts;
    std::vector<std::int64_t> key{rows, columns};
    const auto add = [&](std::size_t operand, TileLayout layout) {
      if (cell.is_column) layout.column_stride = layout.row_stride;
      if (rows == 1) layout.row_stride = 0;
      cell.operands.push_back(static_cast<std::uint8_t>(operand));
      layouts.push_back(layout);
      key.insert(key.end(), {layout.row_stride, layout.column_stride});
    };
    for (std::size_t i = 0; i < output_count_; ++i) add(i, layout_in(plan_, operation.outputs[i]));
    for (std::size_t i = 0; i < map.sources.size(); ++i) {
      const auto& [role, input, origin] = map.sources[i];
      const Operand& operand = operation.inputs[i];
      bool serves = role != IndirectMap::Source::Role::indices;
      for (std::size_t axis = 0; serves && axis < corner.size(); ++axis)
        serves = origin[axis] <= corner[axis] && corner[axis] < origin[axis] + operand.shape[axis];
      if (!serves) continue;
      add(output_count_ + i, role == IndirectMap::Source::Role::piece
                                 ? layout_in(plan_, operand)
                                 : TileLayout{operand.dtype, plan_.column.size, 1});
    }
    key.push_back(cell.may_stream ? 1 : 0);
    cell.program = &programs_.try_emplace(key, map.program, layouts, rows, columns, cell.may_stream)
                        .first->second;
  }

  std::byte* address(const Addresses& starts, std::size_t operand, const Dims& index) const {
    const Place& place = places_[operand];
    std::int64_t offset = place.shift;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      offset += index[axis] * place.strides[axis];
    return starts[operand] + offset;
  }

  void run_tile(const TilePlace& tile, const Addresses& starts, std::span<const ScalarBits> scalars,
                std::byte* buffers, bool streaming) const {
    const int row_axis = plan_.row.axis;
    const int column_axis = plan_.column.axis;
    Dims corner = shape_;
    std::int64_t rest = tile.position;
    // The first cell with the tile's indices along the other axes.
    std::int64_t first_cell = 0;
    for (int axis = column_axis; axis >= 0; --axis) {
      corner[axis] = rest % shape_[axis];
      rest /= shape_[axis];
      if (axis == row_axis || axis == column_axis) continue;
      const Dims& bounds = cuts_[axis];
      first_cell += (std::ranges::upper_bound(bounds, corner[axis]) - bounds.begin() - 1) *
                    cell_strides_[axis];
    }
    for (const auto& [gather, input, table, offset] : gathers_) {
      gather.run(buffers + offset, address(starts, table, corner),
                 address(starts, table + 1, corner), tile);
    }

    Dims index = corner;
    // Moves `index` to where the tile enters interval `i` of an axis, and gives how far it goes on.
    const auto enter = [&](int axis, std::int64_t i, std::int64_t extent) {
      if (axis == kNoAxis) return extent;
      index[axis] = std::max(corner[axis], cuts_[axis][i]);
      return std::min(corner[axis] + extent, cuts_[axis][i + 1]) - index[axis];
    };
    const std::int64_t row_cells = row_axis == kNoAxis ? 1 : cell_counts_[row_axis];
    for (std::int64_t i = 0; i < row_cells; ++i) {
      const std::int64_t rows = enter(row_axis, i, tile.rows);
      if (rows <= 0) continue;
      for (const std::int64_t j : column_order_) {
        const std::int64_t columns = enter(column_axis, j, tile.columns);
        if (columns <= 0) continue;
        const Cell& cell = cells_[first_cell + (i == 0 ? 0 : i * cell_strides_[row_axis]) + j];
        Addresses addresses;
        for (const std::size_t operand : cell.operands)
          addresses.push_back(address(starts, operand, index));
        for (const Gathered& gathered : gathers_)
          addresses[gathered.input] = buffers + gathered.buffer_offset;
        TileRunner(*cell.program, scalars, streaming && cell.may_stream)
            .run(addresses.data(), cell.is_column ? 1 : rows, cell.is_column ? rows : columns);
      }
    }
  }

  Dims shape_;
  std::size_t output_count_;
  MapPlan plan_;
  std::vector<Dims> cuts_;
  std::vector<Place> places_;
  std::vector<Gathered> gathers_;
  std::int64_t buffer_bytes_ = 0;
  // Cells are numbered in row-major order.
  Dims cell_counts_;
  Dims cell_strides_;
  std::vector<Cell> cells_;
  // Cells whose operands are laid out alike share one.
  std::map<std::vector<std::int64_t>, TileProgram> programs_;
  std::vector<std::int64_t> column_order_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const IndirectMap& map, const Operation& operation) {
  return std::make_unique<IndirectMapKernel>(map, operation);
}

}  // namespace nk::cpu
