#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/dtype.h"

namespace nk {

// How an operation treats the common dtype of its operands, after NumPy.
enum class TypeRule : std::uint8_t {
  closed,             // every dtype gives itself
  arithmetic,         // as closed, but bool becomes int8
  signed_arithmetic,  // as closed, but bool is refused
  floating,           // bool and integers become the narrowest float that holds them
  division,           // bool and integers become float64
  rounding,           // bool and integers are left as they are
  comparison,         // gives bool
  classification,     // gives bool, and is computed on floats
  logical,            // operands become bool
  bitwise,            // floats are refused
  unsigned_only,      // only uint32 and uint64
};

enum class ScalarOp : std::uint8_t {
#define NK_SCALAR_OP(name, arity, rule, doc) name,
#include "core/scalar_ops.def"
#undef NK_SCALAR_OP
};

struct ScalarOpInfo {
  ScalarOp op;
  std::string_view name;
  int arity;
  TypeRule rule;
  std::string_view doc;
};

inline constexpr std::array kScalarOps{
#define NK_SCALAR_OP(name, arity, rule, doc) \
  ScalarOpInfo{ScalarOp::name, #name, arity, TypeRule::rule, doc},
#include "core/scalar_ops.def"
#undef NK_SCALAR_OP
};

constexpr const ScalarOpInfo& info(ScalarOp op) { return kScalarOps[static_cast<std::size_t>(op)]; }
constexpr std::string_view to_text(ScalarOp op) { return info(op).name; }

constexpr bool gives_bool(ScalarOp op) {
  const TypeRule rule = info(op).rule;
  return rule == TypeRule::comparison || rule == TypeRule::classification ||
         rule == TypeRule::logical;
}

// Whether a program may apply `op` to values of dtype `t`, so that back ends must define it.
constexpr bool computes_in(ScalarOp op, DType t) {
  if (!is_compute_dtype(t)) return false;
  switch (info(op).rule) {
    case TypeRule::closed:
    case TypeRule::arithmetic:
    case TypeRule::signed_arithmetic:
    case TypeRule::comparison: return t != DType::bool_;
    case TypeRule::logical: return t == DType::bool_;
    case TypeRule::bitwise: return is_integer(t);
    case TypeRule::unsigned_only: return is_unsigned(t);
    default: return is_float(t);
  }
}

}  // namespace nk
