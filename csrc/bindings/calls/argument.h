#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "bindings/calls/python.h"
#include "core/operations/operation.h"
#include "ops/lowering/shapes.h"
#include "ops/scalar.h"

namespace nk::python {

// One argument of a call, with the names that an error needs.
struct Argument {
  std::string_view op;
  std::string_view name;
  py::handle object;

  bool is_none() const { return object.is_none(); }
  std::int64_t integer() const;
  double real() const;
  bool flag() const;
  Scalar scalar() const;
  // The same, but it may be complex.
  Scalar number() const;
  // An integer, or a sequence of them.
  Dims dims() const;
  DType dtype() const;
  Device device() const;
  Precision precision() const;

  // Nothing for None: argument.optional(&Argument::dtype).
  template <class T>
  std::optional<T> optional(T (Argument::*convert)() const) const {
    return is_none() ? std::nullopt : std::optional((this->*convert)());
  }
  Axes axes() const { return optional(&Argument::dims); }

  // The value paired with this string.
  template <class T>
  T choice(std::initializer_list<std::pair<std::string_view, T>> options) const {
    SmallVector<std::string_view, 4> spellings;
    for (const auto& option : options) spellings.push_back(option.first);
    return options.begin()[choice_index(spellings)].second;
  }

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  std::size_t choice_index(std::span<const std::string_view> spellings) const;
};

}  // namespace nk::python
