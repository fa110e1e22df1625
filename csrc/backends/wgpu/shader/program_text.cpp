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
class Speller {
 public:
  Speller(Shader& shader, const std::string& name, const Program& program)
      : shader_(shader), name_(name), program_(program) {}

  std::string value(ValueId id) {
    const auto& [kind, dtype, op, args, literal] = program_.instructions[id];
    switch (kind) {
      case Kind::input: return from_bits(text("x", args[0]), dtype);
      case Kind::scalar: {
        const std::string scalar = text(name_, "_scalar", id);
        shader_.scalar(scalar, args[0], dtype);
        return scalar + (stays_bits(dtype) ? "()" : "_value()");
      }
      case Kind::index: return cast("position", DType::uint32, dtype);
      case Kind::cast:
        return fence(cast(variable(args[0]), program_.dtype_of(args[0]), dtype), dtype);
      case Kind::select:
        return call("select",
                    text(variable(args[2]), ", ", variable(args[1]), ", ", variable(args[0])));
      case Kind::constant: return from_bits(hidden_bits(literal, dtype), dtype);
      case Kind::bitcast: return from_bits(bits(args[0]), dtype);
      case Kind::real:
        return from_bits(variable(args[0]) + (itemsize(dtype) == 4 ? ".x" : ".xy"), dtype);
      case Kind::imag:
        return from_bits(variable(args[0]) + (itemsize(dtype) == 4 ? ".y" : ".zw"), dtype);
      case Kind::complex: return call(bits_type(dtype), bits(args[0]) + ", " + bits(args[1]));
      case Kind::apply: break;
    }
    std::string operands = variable(args[0]);
    if (info(op).arity == 2) operands += ", " + variable(args[1]);
    if (takes_angle(program_.instructions[id])) operands += text(", angle", args[0]);
    return fence(call(function_for(op, program_.dtype_of(args[0])), operands), dtype);
  }

  std::string bits(ValueId id) const {
    const DType dtype = program_.dtype_of(id);
    return stays_bits(dtype) ? variable(id) : call(text("encode_", dtype), variable(id));
  }

  static std::string variable(ValueId id) { return text("v", id); }

 private:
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

  // "pair" stands for the integer types that kernels_wgsl/library/pairs.wgsl imitates.
  std::string type_name(DType dtype) const {
    return wgsl_type(dtype) + (is_integer(dtype) && is_pair(dtype) ? "pair" : "");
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
      if (from == DType::float64) return call("f64_to_f16_bits", x);
      return call("encode_float16", cast(x, from, DType::float32));
    }
    if (compute_dtype(to) != to) {
      return call(text(is_float(from) ? "clamp_" : "wrap_", to), cast(x, from, DType::int32));
    }
    if (compute_dtype(from) == to) return x;
    if ((is_pair(from) || is_pair(to)) && (from == DType::float64 || to == DType::float64)) {
      fail<UnsupportedError>("this wgpu adapter has no float64, and cannot cast ", from, " to ", to,
                             "; cast on the cpu");
    }
    return call(text("cast_", type_name(from), "_", type_name(to)), x);
  }

  Shader& shader_;
  const std::string& name_;
  const Program& program_;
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
  std::string statements;
  std::set<ValueId> angles;
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const auto id = static_cast<ValueId>(i);
    const Instruction& step = program.instructions[i];
    if (takes_angle(step) && angles.insert(step.args[0]).second) {
      statements += text("let angle", step.args[0], " = reduce_angle_", wgsl_type(step.dtype), "(",
                         Speller::variable(step.args[0]), ");\n");
    }
    statements += text("let ", Speller::variable(id), " = ", speller.value(id), ";\n");
  }
  std::string members;
  std::string results;
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    members += text("y", i, ": ", bits_type(program.dtype_of(program.outputs[i])), ",");
    results += speller.bits(program.outputs[i]) + ",";
  }
  shader.include("maps/program.wgsl", {{"name", name},
                                       {"parameters", parameters},
                                       {"statements", statements},
                                       {"members", members},
                                       {"results", results}});
}

}  // namespace nk::wgpu
