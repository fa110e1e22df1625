#include "backends/cpu/tiles/pairing.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace nk::cpu {
namespace {

// Bounds the depth of recursion, and keeps the new values' numbers within a ValueId.
constexpr std::size_t kLongestPairedProgram = 1024;

class Pairer {
 public:
  Program rewrite(const Program& old) && {
    std::vector<ValueId> places;
    for (Instruction step : old.instructions) {
      for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = places[step.args[i]];
      const bool joins = step.kind == Kind::complex;
      const std::optional<ValueId> z = joins || applies(step, ScalarOp::hypot)
                                           ? whole({step.args[0], step.args[1]})
                                           : std::nullopt;
      if (z && !joins) step.args = {*z, *z};
      places.push_back(z && joins ? *z : push(step));
    }
    for (const ValueId output : old.outputs) new_.outputs.push_back(places[output]);
    new_.drop_unused();
    return std::move(new_);
  }

 private:
  using Kind = Instruction::Kind;
  // A real and an imaginary part.
  using Parts = std::pair<ValueId, ValueId>;

  static bool applies(const Instruction& step, ScalarOp op) {
    return step.kind == Kind::apply && step.op == op;
  }

  ValueId push(const Instruction& step) {
    new_.instructions.push_back(step);
    return static_cast<ValueId>(new_.instructions.size() - 1);
  }

  // The number with these parts, if it can be had from one that is loaded whole.
  std::optional<ValueId> whole(Parts parts) {
    if (const auto known = found_.find(parts); known != found_.end()) return known->second;
    return found_[parts] = find_whole(parts);
  }

  std::optional<ValueId> find_whole(Parts parts) {
    using enum ScalarOp;
    const Instruction re = new_.instructions[parts.first];
    const Instruction im = new_.instructions[parts.second];
    if (re.kind == Kind::real && im.kind == Kind::imag && re.args[0] == im.args[0])
      return re.args[0];
    if (re.kind == Kind::cast && im.kind == Kind::cast && re.dtype == im.dtype &&
        is_float(re.dtype) && is_compute_dtype(re.dtype)) {
      const std::optional<ValueId> z = whole({re.args[0], im.args[0]});
      return z ? std::optional(push({Kind::cast, complex_dtype(re.dtype), {}, {*z}})) : z;
    }
    if (applies(im, negative)) {
      const bool negates_both = applies(re, negative);
      return with_signs_changed({negates_both ? re.args[0] : parts.first, im.args[0]},
                                negates_both);
    }
    if (re.kind != Kind::apply || (re.op != add && re.op != subtract)) return std::nullopt;
    if (const auto factors = factors_of(re, im))
      return combined(multiply, factors->first, factors->second);
    if (!applies(im, re.op)) return std::nullopt;
    return combined(re.op, {re.args[0], im.args[0]}, {re.args[1], im.args[1]});
  }

  // If the parts are ac - bd and ad + bc, then (a, b) and (c, d).
  std::optional<std::pair<Parts, Parts>> factors_of(const Instruction& re,
                                                    const Instruction& im) const {
    if (!applies(re, ScalarOp::subtract) || !applies(im, ScalarOp::add)) return std::nullopt;
    const auto is_product = [&](ValueId value, ValueId x1, ValueId x2) {
      const Instruction& step = new_.instructions[value];
      return applies(step, ScalarOp::multiply) && step.args[0] == x1 && step.args[1] == x2;
    };
    const auto [a, c, first_unused] = new_.instructions[re.args[0]].args;
    const auto [b, d, second_unused] = new_.instructions[re.args[1]].args;
    if (!is_product(re.args[0], a, c) || !is_product(re.args[1], b, d) ||
        !is_product(im.args[0], a, d) || !is_product(im.args[1], b, c)) {
      return std::nullopt;
    }
    return std::pair<Parts, Parts>{{a, b}, {c, d}};
  }

  std::optional<ValueId> combined(ScalarOp op, Parts first, Parts second) {
    const std::optional<ValueId> a = whole(first);
    const std::optional<ValueId> b = whole(second);
    if (!a && !b) return std::nullopt;
    const ValueId x1 = a ? *a : new_.complex(first.first, first.second);
    const ValueId x2 = b ? *b : new_.complex(second.first, second.second);
    return push({Kind::apply, new_.dtype_of(x1), op, {x1, x2}});
  }

  std::optional<ValueId> with_signs_changed(Parts parts, bool changes_both) {
    const std::optional<ValueId> z = whole(parts);
    if (!z) return std::nullopt;
    const DType dtype = new_.dtype_of(parts.first);
    const ValueId sign = new_.constant({std::uint64_t{1} << (8 * itemsize(dtype) - 1)}, dtype);
    const ValueId signs = new_.complex(changes_both ? sign : new_.constant({}, dtype), sign);
    return push({Kind::apply, new_.dtype_of(*z), ScalarOp::bitwise_xor, {*z, signs}});
  }

  Program new_;
  std::map<Parts, std::optional<ValueId>> found_;
};

}  // namespace

Program paired(Program program) {
  if (!program.has(Instruction::Kind::imag) || program.instructions.size() > kLongestPairedProgram)
    return program;
  return Pairer().rewrite(program);
}

}  // namespace nk::cpu
