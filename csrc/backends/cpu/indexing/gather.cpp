#include <cstring>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"
#include "core/dtype_visit.h"
#include "core/operations/fault.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kGatherTileElements = 1 << 12;

// T is an unsigned integer of the element's size.
template <class T, class Index>
class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Gather& gather, const Operation& operation)
      : gather_(gather), copy_(kernel_set().find_copy(kDTypeOf<T>)) {
    const Dims& shape = operation.outputs[0].shape;
    const int rank = static_cast<int>(shape.size());
    const TileAxis column{rank - 1, std::min(shape.back(), kGatherTileElements)};
    const TileAxis row{rank - 2, kGatherTileElements / column.size};
    grid_ = TileGrid(operation, shape, 0, rank, row, column);
    const auto strides_of = [&](const Operand& operand) {
      return Strides{stride_along(operand, row.axis), operand.strides.back()};
    };
    output_ = strides_of(operation.outputs[0]);
    source_ = strides_of(operation.inputs[0]);
    indices_ = strides_of(operation.inputs[1]);
    // Rows that share an index are copied whole.
    const std::int64_t cost = indices_.column == 0 ? 2 : 4;
    runs_ = Runs(grid_.count(), element_count(shape) * cost);
  }

  void launch(const Arguments& arguments) const override {
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses addresses = addresses_of(arguments);
        const TilePlace place = grid_.locate(tile, addresses);
        for (std::int64_t row = 0; row < place.rows; ++row) {
          gather_row(reinterpret_cast<T*>(addresses[0]) + row * output_.row,
                     reinterpret_cast<T*>(addresses[1]) + row * source_.row,
                     reinterpret_cast<const Index*>(addresses[2]) + row * indices_.row,
                     place.columns);
        }
      }
    });
  }

 private:
  struct Strides {
    std::int64_t row;
    std::int64_t column;
  };

  static std::int64_t offset_of(std::int64_t index, Gather gather) {
    const std::int64_t place = index < 0 && !gather.labels ? index + gather.extent : index;
    if (static_cast<std::uint64_t>(place) >= static_cast<std::uint64_t>(gather.extent)) {
      raise_fault({gather.fault_kind(), index, gather.extent});
    }
    return place * gather.stride;
  }

  void gather_row(T* output, T* source, const Index* indices, std::int64_t count) const {
    // Copies, which the stores below cannot be thought to change.
    const Gather gather = gather_;
    const std::int64_t output_step = output_.column;
    const std::int64_t source_step = source_.column;
    const std::int64_t index_step = indices_.column;
    constexpr std::int64_t kLongRow = 16;
    if (index_step == 0 && count >= kLongRow) {
      source += offset_of(*indices, gather);
      return copy_({reinterpret_cast<std::byte*>(output), 0, output_step},
                   {reinterpret_cast<std::byte*>(source), 0, source_step}, 1, count);
    }
    for (std::int64_t i = 0; i < count; ++i) {
      output[i * output_step] =
          source[i * source_step + offset_of(indices[i * index_step], gather)];
    }
  }

  Gather gather_;
  CopyFunction copy_;
  TileGrid grid_;
  Strides output_;
  Strides source_;
  Strides indices_;
  Runs runs_;
};

template <class T>
std::unique_ptr<Kernel> make_kernel(const Gather& gather, const Operation& operation) {
  return visit_as<std::int32_t, std::int64_t>(
      "take's indices on the cpu", operation.inputs[1].dtype,
      [&]<class Index>(std::type_identity<Index>) -> std::unique_ptr<Kernel> {
        return std::make_unique<GatherKernel<T, Index>>(gather, operation);
      });
}

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Gather& gather, const Operation& operation) {
  const DType dtype = operation.outputs[0].dtype;
  switch (itemsize(dtype)) {
    case 1: return make_kernel<std::uint8_t>(gather, operation);
    case 2: return make_kernel<std::uint16_t>(gather, operation);
    case 4: return make_kernel<std::uint32_t>(gather, operation);
    case 8: return make_kernel<std::uint64_t>(gather, operation);
    default: unhandled_dtype("take on the cpu", dtype);
  }
}

}  // namespace nk::cpu
