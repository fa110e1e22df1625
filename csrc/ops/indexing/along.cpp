#include "ops/indexing/along.h"

#include "core/kinds/gather.h"
#include "core/support/error.h"
#include "ops/arrays/creation.h"
#include "ops/indexing/selection.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/result.h"
#include "ops/lowering/shapes.h"

namespace nk {

Array take_along(const Array& x, const Array& indices, std::int64_t given_axis) {
  constexpr std::string_view kName = "take_along_axis";
  const std::size_t axis = resolve_axis(kName, given_axis, x.ndim());
  check_rank(kName, "indices", indices, x.ndim());
  check_same_device(kName, x.device(), indices.device());
  Dims one_slice = x.shape();
  one_slice[axis] = 1;
  Dims shape;
  try {
    shape = broadcast_shapes(kName, one_slice, indices.shape());
  } catch (const ValueError&) {
    fail<IndexError>(kName, ": shapes ", x.shape(), " and ", indices.shape(),
                     " cannot be broadcast together beside axis ", axis);
  }
  const Array positions = as_indices(kName, indices);
  Array result = Result{kName, x.device(), x.dtype(), shape, indices.memory_order()}.allocate();
  if (result.size() == 0) return result;
  if (x.shape()[axis] == 0)
    fail<IndexError>(kName, ": axis ", axis, " of shape ", x.shape(), " has no elements to take");
  Launch(Gather{x.shape()[axis], x.strides()[axis]})
      .output(result)
      .input(x.view(shape, broadcast_strides(x.view(one_slice, x.strides()), shape)))
      .input(positions.view(shape, broadcast_strides(positions, shape)))
      .run();
  return result;
}

Array checked_indices(const Array& indices, std::int64_t extent) {
  Array positions = as_indices("index", indices);
  if (positions.size() == 0) return positions;
  if (extent < 1) fail<ValueError>("index: none lies in [0, ", extent, ")");
  Array checked = empty_like(positions);
  // With a stride of 0, each index picks itself.
  Launch(Gather{extent, 0, true}).output(checked).input(positions).input(positions).run();
  return checked;
}

}  // namespace nk
