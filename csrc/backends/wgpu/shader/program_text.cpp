#include "backends/wgpu/shader/program_text.h"

#include <set>

#include "backends/wgpu/shader/linker.h"
#include "core/dtype_visit.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

using Kind = Instruction::Kind;

bool takes_angle(const Instruction& instruction) {
  const ScalarOp op = instruction.op;
  return instruction.kind == Kind::apply &&
         (op == ScalarOp::sin || op == ScalarOp::cos || op == ScalarOp::tan);
}

// Spells instructions as calls into the library.
//
// Where the adapter lacks float64, a value of that type has two forms: a pair of words, which is
// exact, and a float32, in which it is computed. Each is made from the other when it is first used.
class Speller {
 public:
  Speller(Shader& shader, const std::string& name, const Program& program)
      : shader_(shader), name_(name), program_(program) {}

  void define(ValueId id) {
    const Instruction& step = program_.instructions[id];
    const bool is_single = is_lacking(step.dtype) && gives_single(step);
    if (is_single) born_single_.insert(id);
    const std::string expression = value(id, is_single ? DType::float32 : step.dtype);
    declare(text(is_single ? "s" : "v", id), expression);
  }

  std::string bits(ValueId id) {
    const DType dtype = program_.dtype_of(id);
    return stays_bits(dtype) ? variable(id) : call(text("encode_", dtype), variable(id));
  }

  const std::string& statements() const { return statements_; }

 private:
  bool gives_single(const Instruction& step) const {
    if (step.kind == Kind::select)
      return born_single_.contains(step.args[1]) && born_single_.contains(step.args[2]);
    return step.kind == Kind::apply ||
           (step.kind == Kind::cast &&
            promote(program_.dtype_of(step.args[0]), DType::float32) == DType::float32);
  }

  // Declares the variable, unless it has been.
  std::string declare(const std::string& name, const std::string& expression) {
    if (declared_.insert(name).second) statements_ += text("let ", name, " = ", expression, ";\n");
    return name;
  }

  std::string variable(ValueId id) {
    if (!born_single_.contains(id)) return text("v", id);
    return declare(text("v", id), call("cast_f32_f64pair", text("s", id)));
  }

  // The value in the type in which it is computed.
  std::string operand(ValueId id) {
    if (!is_lacking(program_.dtype_of(id))) return variable(id);
    return declare(text("s", id), fence(call("cast_f64pair_f32", text("v", id)), DType::float32));
  }

  std::string applied(const Instruction& step) {
    const DType given = program_.dtype_of(step.args[0]);
    const DType dtype = is_lacking(given) ? DType::float32 : given;
    const std::string first = operand(step.args[0]);
    std::string operands = first;
    if (info(step.op).arity == 2) operands += ", " + operand(step.args[1]);
    if (takes_angle(step)) {
      operands += ", " + declare(text("angle", step.args[0]),
                                 call("reduce_angle_" + wgsl_type(dtype), first));
    }
    return call(function_for(step.op, dtype), operands);
  }

  // `dtype` is the instruction's own, or float32 in the place of float64.
  std::string value(ValueId id, DType dtype) {
    const Instruction& step = program_.instructions[id];
    const auto& args = step.args;
    switch (step.kind) {
      case Kind::input: return from_bits(text("x", args[0]), dtype);
      case Kind::scalar: {
        const std::string scalar = text(name_, "_scalar", id);
        shader_.scalar(scalar, args[0], dtype);
        return scalar + (stays_bits(dtype) ? "()" : "_value()");
      }
      case Kind::index: return cast("position", DType::uint32, dtype);
      case Kind::cast:
        return fence(born_single_.contains(args[0])
                         ? cast(operand(args[0]), DType::float32, dtype)
                         : cast(variable(args[0]), program_.dtype_of(args[0]), dtype),
                     dtype);
      case Kind::select: {
        const auto form = born_single_.contains(id) ? &Speller::operand : &Speller::variable;
        const std::string otherwise = (this->*form)(args[2]);
        return call("select",
                    text(otherwise, ", ", (this->*form)(args[1]), ", ", variable(args[0])));
      }
      case Kind::constant: return from_bits(hidden_bits(step.bits, dtype), dtype);
      case Kind::bitcast: return from_bits(bits(args[0]), dtype);
      case Kind::real:
        return from_bits(variable(args[0]) + (itemsize(dtype) == 4 ? ".x" : ".xy"), dtype);
      case Kind::imag:
        return from_bits(variable(args[0]) + (itemsize(dtype) == 4 ? ".y" : ".zw"), dtype);
      case Kind::complex: return call(bits_type(dtype), bits(args[0]) + ", " + bits(args[1]));
      case Kind::apply: break;
    }
    return fence(applied(step), dtype);
  }

  static std::string call(std::string_view function, std::string_view operands) {
    return text(function, "(", operands, ")");
  }

  // A compiler that saw the value would simplify around it, and would refuse an infinity.
  static std::string hidden_bits(std::uint64_t bits, DType dtype) {
    const auto word = [&](int shift) {
      return text(static_cast<std::uint32_t>(bits >> shift), "u | runtime_zero()");
    };
    return itemsize(dtype) == 8 ? call("vec2u", word(0) + ", " + word(32)) : call("", word(0));
  }

  // Whether the adapter lacks the type, so that a value of it is a pair of words.
  bool is_pair(DType dtype) const {
    const Features& features = shader_.features();
    return itemsize(dtype) == 8 && !(is_float(dtype) ? features.float64 : features.int64);
  }

  bool is_lacking(DType dtype) const { return dtype == DType::float64 && is_pair(dtype); }

  // A narrow float is only ever copied or cast, so it is not widened until a cast asks. A complex
  // number is only copied or taken apart.
  bool stays_bits(DType dtype) const {
    return is_narrow_float(dtype) || is_complex(dtype) || is_pair(dtype);
  }

  // Each float result is fenced, so that a program rounds as its instructions would one by one.
  std::string fence(const std::string& x, DType dtype) const {
    return is_float(dtype) && !stays_bits(dtype) ? call("fence_" + wgsl_type(dtype), x) : x;
  }

  std::string from_bits(const std::string& bits, DType dtype) const {
    return stays_bits(dtype) ? bits : call(text("decode_", dtype), bits);
  }

  // "pair" stands for the types that pairs.wgsl and float64_pairs.wgsl imitate.
  std::string type_name(DType dtype) const {
    return wgsl_type(dtype) + (is_pair(dtype) ? "pair" : "");
  }

  std::string cast(const std::string& x, DType from, DType to) const {
    if (from == to) return x;
    if (is_narrow_float(from)) return cast(call(text("decode_", from), x), DType::float32, to);
    if (to == DType::bfloat16) {
      // These hold values that float32 would round.
      if (from != DType::float32 && itemsize(from) >= 4)
        return call(type_name(from) + "_to_bf16_bits", x);
      return call("encode_bfloat16", cast(x, from, DType::float32));
    }
    if (to == DType::float16) {
      if (from == DType::float64) return call(type_name(from) + "_to_f16_bits", x);
      return call("encode_float16", cast(x, from, DType::float32));
    }
    if (compute_dtype(to) != to) {
      return call(text(is_float(from) ? "clamp_" : "wrap_", to), cast(x, from, DType::int32));
    }
    if (compute_dtype(from) == to) return x;
    if (from == DType::uint32 && to == DType::float32 && shader_.adapter().is_swiftshader())
      return call("u32_to_nearest_f32", x);
    return call(text("cast_", type_name(from), "_", type_name(to)), x);
  }

  Shader& shader_;
  const std::string& name_;
  const Program& program_;
  std::string statements_;
  std::set<std::string> declared_;
  std::set<ValueId> born_single_;
};

}  // namespace

std::string function_for(ScalarOp op, DType dtype) {
  std::string function = text(op, "_", wgsl_type(dtype));
  if (!library_defines(function)) {
    fail<UnsupportedError>(op, " of ", dtype, " is not available on wgpu; use float32, or the cpu");
  }
  return function;
}

void declare_program(Shader& shader, const std::string& name, const Program& program,
                     std::span<const View> inputs) {
  if (program.may_fault()) shader.report_faults();
  Speller speller(shader, name, program);
  std::string parameters;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    parameters += text(", x", i, ": ", bits_type(inputs[i].dtype));
  }
  for (std::size_t i = 0; i < program.instructions.size(); ++i)
    speller.define(static_cast<ValueId>(i));
  std::string members;
  std::string results;
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    members += text("y", i, ": ", bits_type(program.dtype_of(program.outputs[i])), ",");
    results += speller.bits(program.outputs[i]) + ",";
  }
  shader.include("maps/program.wgsl", {{"name", name},
                                       {"parameters", parameters},
                                       {"statements", speller.statements()},
                                       {"members", members},
                                       {"results", results}});
}

}  // namespace nk::wgpu
