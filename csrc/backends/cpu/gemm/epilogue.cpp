#include "backends/cpu/gemm/epilogue.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/gemm/storage.h"
#include "backends/cpu/simd/math.h"

namespace nk::cpu::NK_ISA {
namespace {

template <class S, class T = SumOf<S>>
[[gnu::always_inline]] inline Vec<T> load_some(const S* source, std::int64_t stride,
                                               std::int64_t count) {
  if (stride == 1 && count == kLanes<T>) return load_widened(source);
  if (stride == 0) return Vec<T>(widened(*source));
  T values[kLanes<T>]{};
  NK_NO_UNROLL for (std::int64_t i = 0; i < count; ++i) values[i] = widened(source[i * stride]);
  return Vec<T>::load_unaligned(values);
}

template <class S, class T>
[[gnu::always_inline]] inline void store_some(S* destination, std::int64_t stride,
                                              std::int64_t count, Vec<T> vector) {
  if (stride == 1 && count == kLanes<T>) return store_narrowed(destination, vector);
  T values[kLanes<T>];
  vector.store_unaligned(values);
  if (std::is_same_v<S, T> && stride == 1) {
    // By halves, which takes neither a loop nor a call.
    NK_UNROLL for (std::int64_t size = kLanes<T> / 2; size > 0; size /= 2) {
      const std::int64_t first = count & -(2 * size);
      if ((count & size) != 0) std::memcpy(destination + first, values + first, size * sizeof(S));
    }
    return;
  }
  NK_NO_UNROLL for (std::int64_t i = 0; i < count; ++i) {
    destination[i * stride] = narrowed<S>(values[i]);
  }
}

}  // namespace

template <class S>
void Epilogue<S>::apply(Matrix<S> output, Rows<SumOf<S>> sums, Matrix<const S> bias,
                        std::int64_t rows, std::int64_t columns) const {
  using T = SumOf<S>;
  // A copy, which the stores cannot alias.
  const Epilogue self = *this;
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; j += kLanes<T>) {
      const std::int64_t count = std::min(kLanes<T>, columns - j);
      Vec<T> value = Vec<T>::load_unaligned(sums[i] + j);
      if constexpr (std::is_floating_point_v<T>) {
        if (bias.data != nullptr) value += load_some(bias.at(i, j), bias.column_stride, count);
        if (self.activation == Activation::relu) value = math::relu(value);
        if (self.activation == Activation::sigmoid) value = math::sigmoid(value);
      }
      value *= Vec<T>(self.alpha);
      S* place = output.at(i, j);
      if (self.accumulate) {
        value += Vec<T>(self.beta) * load_some<S>(place, output.column_stride, count);
      }
      store_some(place, output.column_stride, count, value);
    }
  }
}

template struct Epilogue<Float16>;
template struct Epilogue<float>;
template struct Epilogue<double>;
template struct Epilogue<std::uint32_t>;
template struct Epilogue<std::uint64_t>;

}  // namespace nk::cpu::NK_ISA
