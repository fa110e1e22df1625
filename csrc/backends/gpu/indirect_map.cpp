#include "backends/gpu/indirect_map.h"

namespace nk::gpu {

Views with_output_shape(const IndirectMap& map, const Views& operands) {
  const Dims& shape = operands[0].shape;
  Views extended = operands;
  for (std::size_t i = 0; i < map.sources.size(); ++i) {
    View& view = extended[map.program.outputs.size() + i];
    view =
        reshaped(shifted(view, map.shift_of(i, view)), shape, slice(view.strides, 0, shape.size()));
  }
  return extended;
}

Dims counting_strides(std::size_t rank, std::size_t axis) {
  Dims strides(rank, 0);
  strides[axis] = 1;
  return strides;
}

}  // namespace nk::gpu
