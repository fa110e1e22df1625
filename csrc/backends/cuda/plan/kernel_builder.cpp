#include "backends/cuda/plan/kernel_builder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <set>

#include "core/support/error.h"

namespace nk::cuda {
namespace {

// Leaves room for the positions past the end that a grid's last threads compute.
constexpr std::int64_t kLargestNarrowIndex = (std::int64_t{1} << 31) - (1 << 26);

bool needs_wide_index(const View& operand) {
  const Reach span = reach(operand.shape, operand.strides);
  return std::max(element_count(operand.shape), span.highest - span.lowest) > kLargestNarrowIndex;
}

// A file's text with each #include replaced by that file's, the first time that it is met.
std::string expand_includes(std::string_view file, std::set<std::string_view>& included) {
  constexpr std::string_view kDirective = "#include \"";
  std::string_view rest = kernel_file(text("kernels_cuda/", file));
  std::string expanded;
  for (std::size_t at = rest.find(kDirective); at != rest.npos; at = rest.find(kDirective)) {
    expanded.append(rest.substr(0, at));
    rest.remove_prefix(at + kDirective.size());
    const std::string_view header = rest.substr(0, rest.find('"'));
    rest.remove_prefix(header.size() + 1);
    if (included.insert(header).second) expanded.append(expand_includes(header, included));
  }
  return expanded.append(rest);
}

std::string expression(const Instruction& instruction) {
  using Kind = Instruction::Kind;
  const auto& args = instruction.args;
  switch (instruction.kind) {
    case Kind::input: return text("in.x", args[0], ".get(lane)");
    case Kind::scalar:
      return text("arguments.scalar<", cuda_type(instruction.dtype), ">(", args[0], ")");
    case Kind::index: return "index";
    case Kind::cast: return text("cast<", cuda_type(instruction.dtype), ">(v", args[0], ")");
    case Kind::select: return text("v", args[0], " ? v", args[1], " : v", args[2]);
    case Kind::constant:
      return text("from_bits<", cuda_type(instruction.dtype), ">(", instruction.bits, "ull)");
    case Kind::bitcast:
      return text("from_bits<", cuda_type(instruction.dtype), ">(to_bits(v", args[0], "))");
    case Kind::real: return text("v", args[0], ".real");
    case Kind::imag: return text("v", args[0], ".imag");
    case Kind::complex: return text("{v", args[0], ", v", args[1], "}");
    case Kind::apply: break;
  }
  std::string call = text("op.", instruction.op, "(v", args[0]);
  for (int i = 1; i < info(instruction.op).arity; ++i) call += text(", v", args[i]);
  return call + ")";
}

}  // namespace

std::string_view cuda_type(DType dtype) {
  switch (dtype) {
    case DType::bool_:
    case DType::uint8:
    case DType::uint16:
    case DType::uint32:
    case DType::uint64:
    case DType::int8:
    case DType::int16:
    case DType::int32:
    case DType::int64:
    case DType::bfloat16:
    case DType::float16:
    case DType::float32:
    case DType::float64:
    case DType::complex64:
    case DType::complex128: return to_text(dtype);
    default: unhandled_dtype("a kernel on cuda", dtype);
  }
}

KernelBuilder::KernelBuilder(std::string name, const Views& operands, std::int64_t other_reach)
    : operands_(operands),
      is_wide_(other_reach > kLargestNarrowIndex ||
               std::ranges::any_of(operands, needs_wide_index)) {
  call_.name = std::move(name);
  for (const View& operand : operands) call_.operands.emplace_back(operand.slot);
  define("threads", kBlockThreads);
}

std::string KernelBuilder::program_text(std::string_view name, const Program& program) {
  std::string statements;
  for (std::size_t value = 0; value < program.instructions.size(); ++value) {
    const Instruction& instruction = program.instructions[value];
    if (instruction.kind == Instruction::Kind::scalar) use_scalars(instruction.args[0] + 1);
    statements += text("const ", cuda_type(instruction.dtype), " v", value, " = ",
                       expression(instruction), ";\n");
  }
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    statements += text("out.x", i, ".set(lane, v", program.outputs[i], ");\n");
  }
  return substitute(kernel_file("kernels_cuda/maps/program.cuh"),
                    {{"name", text(name)}, {"statements", statements}});
}

void KernelBuilder::define_operands(std::size_t output_count, const std::vector<Access>& accesses) {
  const auto list = [&](std::size_t first, std::size_t last) {
    std::string entries;
    for (std::size_t i = first; i < last; ++i) {
      entries += text("X(x", i - first, ", ", i, ", ", cuda_type(operands_[i].dtype), ", ",
                      accesses[i], ") ");
    }
    return entries;
  };
  define("outputs", list(0, output_count));
  define("inputs", list(output_count, operands_.size()));
}

void KernelBuilder::use_scalars(std::size_t count) {
  call_.scalar_count = std::max(call_.scalar_count, count);
}

void KernelBuilder::push(std::int64_t value) { indices_.push_back(value); }

void KernelBuilder::push_strides(std::size_t axis) {
  for (const View& operand : operands_) push(operand.strides[axis]);
}

void KernelBuilder::push_axes(std::size_t first, std::size_t last) {
  std::vector<Dims> strides;
  for (const View& operand : operands_) {
    // A reduction's output does not move along the axes that it lacks.
    Dims padded = operand.strides;
    padded.resize(last, 0);
    strides.emplace_back(padded.begin() + first, padded.end());
  }
  const Dims& shape = operands_.back().shape;
  push_axes({shape.begin() + first, shape.begin() + last}, strides);
}

void KernelBuilder::push_axes(const Dims& shape, const std::vector<Dims>& strides) {
  __extension__ using Wide = unsigned __int128;
  for (const std::int64_t extent : shape) {
    // Granlund and Montgomery's multiplier, less its top bit: n / d = (high(n * m) + n) >> shift.
    const auto shift = std::bit_width(static_cast<std::uint64_t>(extent - 1));
    const Wide excess = (Wide{1} << shift) - extent;
    push(extent);
    push(static_cast<std::int64_t>((excess << (is_wide_ ? 64 : 32)) / extent + 1));
    push(static_cast<std::int64_t>(shift));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const Dims& operand_strides : strides) push(operand_strides[axis]);
  }
}

KernelCall KernelBuilder::finish(Extent2 grid, Extent2 block) {
  if (grid.x > std::numeric_limits<std::int32_t>::max()) {
    fail<UnsupportedError>("cuda: a ", call_.name, " of shape ", operands_.back().shape,
                           " needs more blocks than one launch may have");
  }
  call_.grid = grid;
  call_.block = block;

  const std::size_t index_bytes = is_wide_ ? 8 : 4;
  call_.constants.resize(ceil_div<std::size_t>(indices_.size() * index_bytes, 8));
  auto* constants = reinterpret_cast<std::byte*>(call_.constants.data());
  for (std::size_t i = 0; i < indices_.size(); ++i) {
    std::memcpy(constants + i * index_bytes, &indices_[i], index_bytes);
  }

  define("index", is_wide_ ? DType::int64 : DType::int32);
  define("operand_count", call_.operands.size());
  define("scalar_count", call_.scalar_count);
  define("parameter_bytes",
         8 * (1 + call_.operands.size() + call_.scalar_count + call_.constants.size()));
  std::set<std::string_view> included;
  call_.source = substitute(expand_includes(call_.name + ".cu", included), values_);
  call_.name.replace(0, call_.name.rfind('/') + 1, "nk_");
  return std::move(call_);
}

}  // namespace nk::cuda
