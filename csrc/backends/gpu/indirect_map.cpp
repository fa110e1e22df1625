#include "backends/gpu/indirect_map.h"

namespace nk::gpu {

Views spread_operands(const IndirectMap& map, const Views& operands) {
  const Dims& shape = operands[0].shape;
  Views spread = operands;
  for (std::size_t i = 0; i < map.sources.size(); ++i) {
    View& view = spread[map.program.outputs.size() + i];
    view =
        reshaped(shifted(view, map.shift_of(i, view)), shape, slice(view.strides, 0, shape.size()));
  }
  return spread;
}

Dims counting_strides(std::size_t rank, std::size_t axis) {
  Dims strides(rank, 0);
  strides[axis] = 1;
  return strides;
}

}  // namespace nk::gpu
