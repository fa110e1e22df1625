#include "core/operations/verifier.h"

#include <algorithm>

namespace nk {
namespace {

constexpr std::size_t kMostInstructions = 512;
constexpr std::size_t kMostScalars = 32;

bool is_well_typed(const Program& program, const Instruction& instruction,
                   const std::vector<DType>& inputs, std::size_t scalars, bool has_index) {
  using Kind = Instruction::Kind;
  const auto& [kind, dtype, op, args, bits] = instruction;
  const auto arg = [&](int i) { return program.dtype_of(instruction.args[i]); };
  if (kind != Kind::constant && bits != 0) return false;
  switch (kind) {
    case Kind::input: return args[0] < inputs.size() && inputs[args[0]] == dtype;
    case Kind::scalar: return args[0] < scalars && is_compute_dtype(dtype);
    case Kind::index: return has_index && (dtype == DType::uint32 || dtype == DType::uint64);
    case Kind::cast: return arg(0) != dtype && !is_complex(arg(0)) && !is_complex(dtype);
    case Kind::select:
      return arg(0) == DType::bool_ && arg(1) == dtype && arg(2) == dtype &&
             is_compute_dtype(dtype);
    case Kind::constant:
      return is_compute_dtype(dtype) &&
             (dtype == DType::bool_ ? bits <= 1 : itemsize(dtype) == 8 || bits >> 32 == 0);
    case Kind::bitcast:
      return is_compute_dtype(dtype) && itemsize(dtype) == itemsize(arg(0)) &&
             (is_float(dtype) ? is_unsigned(arg(0)) : is_unsigned(dtype) && is_float(arg(0)));
    case Kind::real:
    case Kind::imag: return is_complex(arg(0)) && dtype == real_dtype(arg(0));
    case Kind::complex: return is_complex(dtype) && arg(0) == real_dtype(dtype) && arg(1) == arg(0);
    case Kind::apply: break;
  }
  return computes_in(op, arg(0)) && (info(op).arity == 1 || arg(1) == arg(0)) &&
         dtype == (gives_bool(op) ? DType::bool_ : arg(0));
}

}  // namespace

void require_shape(const Operand& operand, const Dims& shape) {
  require(operand.shape == shape, "an operand has shape ", operand.shape, " instead of ", shape);
}

void Verifier::counts(std::size_t fewest_inputs, std::size_t most_inputs,
                      std::optional<std::size_t> scalar_count, std::size_t output_count) const {
  require(outputs.size() == output_count && inputs.size() >= fewest_inputs &&
              inputs.size() <= most_inputs &&
              (scalar_count ? scalars == scalar_count : scalars <= kMostScalars),
          "it cannot have ", outputs.size(), " outputs, ", inputs.size(), " inputs and ", scalars,
          " scalars");
}

void Verifier::one_shape() const {
  for (const Operand& input : inputs) require_shape(input, outputs[0].shape);
}

DType Verifier::one_dtype() const {
  const DType dtype = outputs[0].dtype;
  for (const Operand& input : inputs)
    require(input.dtype == dtype, "it mixes ", dtype, " and ", input.dtype);
  return dtype;
}

void Verifier::one_float_dtype() const { require(is_float(one_dtype()), "it needs floats"); }

void Verifier::output_dtype(DType dtype) const {
  require(outputs[0].dtype == dtype, "it gives ", dtype, ", but its output is ", outputs[0].dtype);
}

void Verifier::apart(bool in_place) const {
  for (std::size_t i = 0; i < overlaps.size(); ++i) {
    require(overlaps[i] == Overlap::none || (in_place && overlaps[i] == Overlap::same_elements),
            "its output overlaps input ", i);
  }
}

std::vector<DType> Verifier::input_dtypes() const {
  std::vector<DType> dtypes;
  dtypes.reserve(inputs.size());
  for (const Operand& input : inputs) dtypes.push_back(input.dtype);
  return dtypes;
}

DType Verifier::program(const Program& program, const std::vector<DType>& dtypes,
                        bool has_index) const {
  const std::size_t count = program.instructions.size();
  require(count <= kMostInstructions, "its program has more than ", kMostInstructions,
          " instructions");
  for (std::size_t i = 0; i < count; ++i) {
    const Instruction& instruction = program.instructions[i];
    const auto values = std::span(instruction.args).first(value_arg_count(instruction));
    require(std::ranges::all_of(values, [i](ValueId value) { return value < i; }) &&
                is_well_typed(program, instruction, dtypes, scalars, has_index),
            "instruction ", i, " has operands that do not exist, or of the wrong dtype");
  }
  require(program.outputs.size() == 1 && program.outputs[0] < count,
          "its program must give one value");
  return program.dtype_of(program.outputs[0]);
}

}  // namespace nk
