#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "ops/lowering/expression.h"
#include "ops/math/reductions.h"

namespace nk {

// Reduces expressions of the shape of `x` over checked axes. Its arguments must outlive it.
class Reducer {
 public:
  Reducer(std::string_view op, const Array& x, const ReduceOptions& options);

  // How many elements go into each result.
  std::int64_t count() const { return element_count(select(x_.shape(), axes_)); }

  // The result that the options ask for. With no elements to reduce, it is `if_empty`, or an error.
  Array run(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
            std::optional<Scalar> if_empty = {}) const;
  // A step towards it: a new array that broadcasts against `x`.
  Array step(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
             std::optional<Scalar> if_empty = {}) const;
  // Gives a step the shape of the result.
  Array as_result(const Array& step) const;

  // For a reduction that no kernel makes. `x` with the reduced axes as one last axis, in row-major
  // order; and the result, from its values in an array that has the other axes.
  Array lines() const;
  Array result_from(const Array& values) const;

  // These two read memory once where the device can.
  using Summand = std::function<ValueId(Expression&)>;
  // Two steps, which sum values of the dtype `wide`.
  std::pair<Array, Array> sums(DType wide, const Summand& first, const Summand& second) const;
  // The mean of `x` as a step, and the finished sum of the squared deviations from it: a step too,
  // or else the result. With no elements, both are NaN.
  std::pair<Array, Array> moments(const Finish& finish, bool as_step) const;

 private:
  bool can_pair() const;
  Result describe(DType dtype, bool keepdims) const;
  Array compute(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
                const std::optional<Scalar>& if_empty, bool keepdims, const Out& out,
                const Array* companion = nullptr) const;

  std::string_view op_;
  const Array& x_;
  const ReduceOptions& options_;
  Dims axes_;
  Dims kept_;
};

// The dtype of a sum of `dtype`: integers and bool widen to 64 bits.
DType sum_dtype(DType dtype);
// The dtype of a mean of `dtype`.
inline DType mean_dtype(DType dtype) {
  return is_float(real_dtype(dtype)) ? dtype : DType::float64;
}

}  // namespace nk
