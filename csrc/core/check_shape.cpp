#include "core/check_shape.h"

#include <algorithm>

#include "core/support/error.h"

namespace nk {

void check_shape(std::string_view op, const Dims& shape, DType dtype) {
  if (shape.size() > kMaxRank) {
    fail<ValueError>(op, ": ", shape.size(), " dimensions are more than the limit of ", kMaxRank);
  }
  std::int64_t bytes = itemsize(dtype);
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>(op, ": shape ", shape, " has a negative extent");
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail<ValueError>(op, ": shape ", shape, " of ", dtype, " is too large: over 2^63 bytes");
    }
  }
}

}  // namespace nk
