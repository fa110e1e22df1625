// One type for each Reduction. `take` adds a value that comes after all that the state has seen;
// `merge` joins any two states.
#include "access/parameters.cuh"
#include "scalar/scalar_ops.cuh"

namespace reduction {

#define FOLD(name, function, neutral)                                                     \
  template <class T>                                                                      \
  struct name {                                                                           \
    T value;                                                                              \
    static __forceinline__ name empty() { return {neutral}; }                             \
    __forceinline__ void take(T x, Index) { value = ScalarOps::function(value, x); }      \
    __forceinline__ void merge(const name& other) { take(other.value, 0); }               \
    __forceinline__ T result() const { return value; }                                    \
  };
FOLD(sum, add, T(0))
FOLD(prod, multiply, T(1))
FOLD(max, maximum, lowest<T>())
FOLD(min, minimum, highest<T>())
#undef FOLD

template <class T, bool kLargest>
struct Position {
  T value;
  Index position;

  // If nothing beats the worst value, all are equal to it and position 0 is right.
  static __forceinline__ Position empty() { return {kLargest ? lowest<T>() : highest<T>(), 0}; }
  __forceinline__ void take(T x, Index at) {
    if (beats(x, value)) *this = {x, at};
  }
  __forceinline__ void merge(const Position& other) {
    const bool is_earlier = other.position < position;
    if (is_earlier ? !beats(value, other.value) : beats(other.value, value)) *this = other;
  }
  __forceinline__ int64 result() const { return position; }

  // NaN beats every number, and ties with NaN.
  static __forceinline__ bool beats(T x, T y) { return y == y && !(kLargest ? x <= y : x >= y); }
};
template <class T>
using argmax = Position<T, true>;
template <class T>
using argmin = Position<T, false>;

}  // namespace reduction
