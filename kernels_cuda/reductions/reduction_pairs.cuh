// States with two results, as in reductions.cuh. `take_batch` is given a function that calls its
// argument with each of `count` values, which lie in registers and so can be visited twice.
#include "access/parameters.cuh"
#include "scalar/scalar_ops.cuh"

namespace reduction {

template <class T>
struct two_sums {
  T first;
  T second;

  static __forceinline__ two_sums empty() { return {0, 0}; }
  __forceinline__ void merge(const two_sums& other) {
    first += other.first;
    second += other.second;
  }
  __forceinline__ T result() const { return first; }
  __forceinline__ T second_result() const { return second; }
};

// A mean and the sum of the squared deviations from it, merged by Chan's formula. The mean is
// centre + offset, or its rounding would swamp a small spread. The centre is always finite.
template <class T>
struct moments {
  T centre;
  T offset;
  T squares;
  T count;

  static __forceinline__ moments empty() { return {0, 0, 0, 0}; }
  template <class ForEach>
  __forceinline__ void take_batch(ForEach for_each, T first, int size) {
    moments batch{ScalarOps::isfinite(first) ? first : 0, 0, 0, T(size)};
    const T share = 1 / batch.count;
    for_each([&](T x) { batch.offset = fma(x - batch.centre, share, batch.offset); });
    for_each([&](T x) {
      const T deviation = x - batch.centre - batch.offset;
      batch.squares = fma(deviation, deviation, batch.squares);
    });
    merge(batch);
  }
  __forceinline__ void merge(const moments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const T share = other.count / (count + other.count);
    const T gap = (other.centre - centre) + (other.offset - offset);
    const T move = gap * share;
    const T step = offset + move;
    const T moved = centre + step;
    if (ScalarOps::isfinite(moved)) {
      offset = step - (moved - centre);
      centre = moved;
    } else {
      // Infinities give what they would in a plain sum.
      offset = result() * (1 - share) + other.result() * share;
      centre = 0;
    }
    squares += fma(gap, move * count, other.squares);
    count += other.count;
  }
  __forceinline__ T result() const { return centre + offset; }
  __forceinline__ T second_result() const { return squares; }
};

// The largest value, and the sum of exp(x - largest). NaN and +inf make the sum NaN.
template <class T>
struct exponentials {
  T largest;
  T sum;

  // The lowest finite value, beside which -inf adds 0 to the sum, and not NaN.
  static __forceinline__ exponentials empty() {
    return {from_bits<T>(to_bits(lowest<T>()) - 1), 0};
  }
  template <class ForEach>
  __forceinline__ void take_batch(ForEach for_each, T, int) {
    exponentials batch{largest, 0};
    for_each([&](T x) { batch.largest = fmax(batch.largest, x); });
    for_each([&](T x) { batch.sum += ScalarOps::exp(x - batch.largest); });
    *this = {batch.largest, fma(sum, ScalarOps::exp(largest - batch.largest), batch.sum)};
  }
  __forceinline__ void merge(const exponentials& other) {
    const T scale = ScalarOps::exp(-ScalarOps::abs(largest - other.largest));
    *this = largest < other.largest ? exponentials{other.largest, fma(sum, scale, other.sum)}
                                    : exponentials{largest, fma(other.sum, scale, sum)};
  }
  __forceinline__ T result() const { return largest; }
  __forceinline__ T second_result() const { return sum; }
};

}  // namespace reduction
