#pragma once

#include <array>
#include <string_view>

#include "core/dtype.h"
#include "core/options.h"
#include "core/scalar_op.h"

namespace nk {

// The words of the graph file format: a struct's fields, or an enum's values, in order. Saved files
// hold them, so a name never changes. A new field also needs the value that older files mean, in
// the migrations of python/numkern/_graphs/files.py.
template <class T>
constexpr auto kSavedNames = nullptr;

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> name_list(Names... names) {
  return {names...};
}

#define NK_SAVED_NAMES(Type, ...) \
  template <>                     \
  inline constexpr auto kSavedNames<Type> = name_list(__VA_ARGS__)

NK_SAVED_NAMES(Precision, "full", "tf32", "split");
NK_SAVED_NAMES(Activation, "none", "relu", "sigmoid");
NK_SAVED_NAMES(Window, "stride", "padding", "dilation");

template <class Row, std::size_t kRows>
constexpr std::array<std::string_view, kRows> name_column(const std::array<Row, kRows>& table) {
  std::array<std::string_view, kRows> names;
  for (std::size_t i = 0; i < kRows; ++i) names[i] = table[i].name;
  return names;
}

template <>
inline constexpr auto kSavedNames<ScalarOp> = name_column(kScalarOps);
template <>
inline constexpr auto kSavedNames<DType> = name_column(dtypes::kTable);

}  // namespace nk
