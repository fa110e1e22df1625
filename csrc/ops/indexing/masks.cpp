#include "ops/indexing/masks.h"

#include <limits>

#include "ops/arrays/creation.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"
#include "ops/math/reductions.h"

namespace nk {

Array count_true(const Array& mask) {
  const bool is_long = mask.size() > std::numeric_limits<std::int32_t>::max();
  return sum(mask, {}, is_long ? DType::int64 : DType::int32);
}

Array compress(const Array& x, const Array& mask, std::int64_t count) {
  check_same_device("index", x.device(), mask.device());
  check_same_shape("index", x, mask);
  Array kept = empty({count}, x.dtype(), x.device());
  Launch(Compact{}).output(kept).input(mask).input(x).run();
  return kept;
}

Array true_positions(const Array& mask, std::int64_t count) {
  Array positions = empty({count}, DType::int64, mask.device());
  Launch(Compact{}).output(positions).input(mask).run();
  return positions;
}

std::vector<Array> true_indices(const Array& mask, std::int64_t count) {
  Array rest = true_positions(mask, count);
  std::vector<Array> indices;
  for (std::size_t axis = 1; axis < mask.ndim(); ++axis) {
    const std::int64_t step = element_count(slice(mask.shape(), axis, mask.ndim()));
    Expression quotient("nonzero");
    indices.push_back(quotient.evaluate(apply(ScalarOp::floor_divide, quotient.load(rest), step)));
    Expression remainder("nonzero");
    const Term whole = remainder.load(rest);
    rest = remainder.evaluate(whole - remainder.load(indices.back()) * step);
  }
  indices.push_back(rest);
  return indices;
}

}  // namespace nk
