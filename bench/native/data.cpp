#include "data.h"

#include <type_traits>

#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"

namespace nk::bench {

Array random_array(const Input& input, std::uint64_t seed) {
  Array array = empty(input.shape, input.dtype);
  const std::int64_t size = array.size();
  const double scale = (input.high - input.low) * 0x1p-53;
  visit_dtype(input.dtype, [&]<class T>(std::type_identity<T>) {
    T* elements = array.data<T>();
    std::uint64_t state = seed;
    for (std::int64_t i = 0; i < size; ++i) {
      // Knuth's linear congruential generator, whose high bits are good enough for test data.
      state = state * 6364136223846793005U + 1442695040888963407U;
      const double value =
          input.low + static_cast<double>(static_cast<std::int64_t>(state >> 11)) * scale;
      if constexpr (std::is_same_v<T, Float16>) {
        elements[i] = to_float16(value);
      } else {
        elements[i] = static_cast<T>(value);
      }
    }
  });
  return array;
}

Values values_of(const Array& x) {
  const Array host = copy(to_device(x, kCpu), Order::row_major);
  Values values(host.size());
  visit_dtype(host.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* element = host.data<T>();
    for (double& value : values) {
      if constexpr (std::is_same_v<T, Float16>) {
        value = to_float(*element++);
      } else {
        value = static_cast<double>(*element++);
      }
    }
  });
  return values;
}

}  // namespace nk::bench
