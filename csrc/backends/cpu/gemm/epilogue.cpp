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

// A layer's usual epilogue, on whole vectors of a row. The bias has a stride of 0 or 1.
template <class S, class T>
[[gnu::always_inline]] inline void apply_simply(S* output, const T* sums, const S* bias,
                                                std::int64_t bias_stride, bool rectifies,
                                                std::int64_t count) {
  const auto add = [&](auto bias_at) {
    for (std::int64_t j = 0; j < count; j += kLanes<T>) {
      const Vec<T> value = Vec<T>::load_unaligned(sums + j) + bias_at(j);
      store_narrowed(output + j, rectifies ? math::relu(value) : value);
    }
  };
  if (bias != nullptr && bias_stride == 1)
    return add([&](std::int64_t j) { return load_widened(bias + j); });
  // Adding -0 changes nothing.
  const Vec<T> uniform(bias != nullptr ? widened(*bias) : T(-0.0));
  add([&](std::int64_t) { return uniform; });
}

}  // namespace

template <class S>
void Epilogue<S>::apply(Matrix<S> output, Rows<SumOf<S>> sums, Matrix<const S> bias,
                        std::int64_t rows, std::int64_t columns) const {
  using T = SumOf<S>;
  // A copy, which the stores cannot alias.
  Epilogue self = *this;
  // What the output holds can be added as a bias would be.
  if (std::is_floating_point_v<T> && accumulate && alpha == 1 && beta == 1 &&
      bias.data == nullptr && activation == Activation::none) {
    bias = {output.data, output.row_stride, output.column_stride};
    self.accumulate = false;
  }
  const bool is_simple = std::is_floating_point_v<T> && output.column_stride == 1 &&
                         !self.accumulate && alpha == 1 && activation != Activation::sigmoid &&
                         (bias.data == nullptr || (bias.column_stride | 1) == 1);
  const std::int64_t whole = is_simple ? columns & -kLanes<T> : 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    if constexpr (std::is_floating_point_v<T>) {
      apply_simply(output.at(i, 0), sums[i], bias.data != nullptr ? bias.at(i, 0) : nullptr,
                   bias.column_stride, self.activation == Activation::relu, whole);
    }
    for (std::int64_t j = whole; j < columns; j += kLanes<T>) {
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

template struct Epilogue<BFloat16>;
template struct Epilogue<Float16>;
template struct Epilogue<float>;
template struct Epilogue<double>;
template struct Epilogue<std::uint32_t>;
template struct Epilogue<std::uint64_t>;

}  // namespace nk::cpu::NK_ISA
