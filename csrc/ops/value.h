#pragma once

#include <initializer_list>
#include <optional>
#include <type_traits>
#include <variant>

#include "core/array.h"
#include "ops/scalar.h"

namespace nk {

// An operand that may be an array or a scalar.
class Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Value(const Array& array) : held_(array) {}
  Value(Array&& array) : held_(std::move(array)) {}
  Value(Scalar scalar) : held_(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T number) : held_(Scalar(number)) {}
  template <std::floating_point T>
  Value(std::complex<T> number) : held_(Scalar(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // Null for the other kind.
  const Array* array() const { return std::get_if<Array>(&held_); }
  const Scalar* scalar() const { return std::get_if<Scalar>(&held_); }

  DType dtype() const { return array() != nullptr ? array()->dtype() : scalar()->dtype(); }
  bool is_weak() const { return scalar() != nullptr && scalar()->is_weak(); }

 private:
  std::variant<Array, Scalar> held_;
};

// The common dtype, as NumPy 2 finds it. Null entries are passed over.
DType result_type(std::initializer_list<const Value*> values);

// A list of axes, which may count from the end. Without one, all axes.
using Axes = std::optional<Dims>;

// Where a result goes, if not into a new array. It has the result's exact shape, takes same_kind
// casts and may overlap the inputs. The operation returns it.
using Out = std::optional<Array>;

// out = alpha * result + beta * out. With beta 0, the old `out` is never read; any other needs one.
struct Blend {
  Scalar alpha = 1;
  Scalar beta = 0;

  bool scales() const { return alpha.is_symbolic() || alpha.real() != 1 || alpha.imag() != 0; }
  bool accumulates() const { return beta.real() != 0 || beta.imag() != 0; }
};

}  // namespace nk
