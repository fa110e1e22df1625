#pragma once

#include <optional>
#include <string_view>

#include "core/array.h"
#include "core/operation.h"
#include "ops/result.h"
#include "ops/value.h"

namespace nk {

// What follows a reduction: sum / divisor, then `function`, then a cast to `dtype`.
struct Finish {
  DType dtype;
  std::optional<double> divisor;
  std::optional<ScalarOp> function;
};

// A scalar program together with the arrays and scalars that it reads, which broadcast against each
// other. It runs once, as one kernel. The arrays must outlive it.
class Expression : public Program {
 public:
  // `op` names the operation in errors.
  explicit Expression(std::string_view op) : op_(op) {}

  // As it is stored.
  ValueId load(const Array& x);
  // Cast to `dtype`, then widened to its compute dtype. A weak integer must be in range.
  ValueId load(const Array& x, DType dtype);
  ValueId load(const Scalar& x, DType dtype);
  ValueId load(const Value& x, DType dtype);
  ValueId load(Array&&) = delete;
  ValueId load(Array&&, DType) = delete;
  // In the compute dtype of `dtype`, without being rounded to `dtype` first.
  ValueId factor(const Scalar& x, DType dtype);

  const SmallVector<const Array*, 4>& arrays() const { return arrays_; }

  // The value at each element, in the memory order of the first array of full shape.
  Array evaluate(ValueId value, const Out& out = {});
  // The same, broadcast into a writable `target` of the value's dtype.
  void store(ValueId value, const Array& target);
  // Reduces over `axes` (resolved, ascending, none empty) into a target that has the other axes and
  // overlaps no array read.
  void reduce(ValueId value, Reduction reduction, const Dims& axes, const Finish& finish,
              const Array& target);

 private:
  Result describe(DType dtype, const Out& out) const;
  void run_map(ValueId value, const Array& target);

  std::string_view op_;
  SmallVector<const Array*, 4> arrays_;
  SmallVector<ValueId, 4> loads_;
  SmallVector<ScalarBits, 4> scalars_;
};

}  // namespace nk
