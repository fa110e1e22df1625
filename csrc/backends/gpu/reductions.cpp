#include "backends/gpu/reductions.h"

#include <limits>

namespace nk::gpu {

ScalarBits identity_of(Reduction reduction, DType dtype) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) -> ScalarBits {
    if constexpr (std::is_arithmetic_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (reduction == Reduction::sum) return ScalarBits::of(T{0});
      if (reduction == Reduction::prod) return ScalarBits::of(T{1});
      const bool seeks_largest = reduction == Reduction::max || reduction == Reduction::argmax;
      if constexpr (Limits::has_infinity) {
        return ScalarBits::of(seeks_largest ? -Limits::infinity() : Limits::infinity());
      }
      return ScalarBits::of(seeks_largest ? Limits::lowest() : Limits::max());
    }
    unhandled_dtype("a reduction on a GPU", dtype);
  });
}

ScalarOp operator_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum: return ScalarOp::add;
    case Reduction::prod: return ScalarOp::multiply;
    case Reduction::max:
    case Reduction::argmax: return ScalarOp::maximum;
    default: return ScalarOp::minimum;
  }
}

}  // namespace nk::gpu
