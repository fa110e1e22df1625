#include "core/operations/random_blocks.h"

#include <algorithm>

namespace nk {

std::optional<std::size_t> block_sharing_axis(const Random& random, const Dims& shape) {
  const Dims& positions = random.positions;
  const std::int64_t count = 4 / random.words;
  const auto axis = static_cast<std::size_t>(std::ranges::find(positions, 1) - positions.begin());
  if (axis == shape.size() || (shape.size() > 1 && shape[axis] % count != 0)) return std::nullopt;
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis && positions[other] % count != 0) return std::nullopt;
  }
  return axis;
}

}  // namespace nk
