#pragma once

#include <cstdint>
#include <tuple>
#include <variant>

#include "core/dims.h"
#include "core/dtype.h"
#include "core/program.h"

// An operation is a value: which kernel, its parameters and each operand's layout, but no address
// and no run-time scalar. Each kind below states what a back end may rely on. For all kinds:
//  - no operand is empty, and an axis of extent 1 has stride 0;
//  - strides may be negative, and those of inputs may be 0;
//  - an output overlaps neither itself nor another operand, unless its kind says so;
//  - no byte outside an output's elements may change.

namespace nk {

// The alignment that Operand::aligned reports: the widest access that a GPU thread makes.
inline constexpr std::int64_t kVectorBytes = 16;

struct Operand {
  DType dtype;
  Dims shape;
  Dims strides;
  // On a GPU, whether the first element lies on a multiple of kVectorBytes. Every element is
  // aligned to its own size on all devices.
  bool aligned = false;
  // On wgpu, the position (outputs first, then inputs) of the first operand with the same handle.
  std::uint8_t shares_handle_with = 0;

  auto fields() const { return std::tie(dtype, shape, strides, aligned, shares_handle_with); }
  bool operator==(const Operand&) const = default;
};

// outputs = program(inputs), element by element.
// All operands have one shape of rank 1 or more, with the axes in the first output's memory order
// and merged where every operand allows. An output may be exactly the same elements as an input.
struct Map {
  Program program;

  auto fields() const { return std::tie(program); }
  bool operator==(const Map&) const = default;
};

// max and min give NaN if any value is. argmax and argmin give the first NaN, else the first of the
// ties, as a row-major position in the reduced axes.
enum class Reduction : std::uint8_t { sum, prod, max, min, argmax, argmin };

constexpr bool gives_position(Reduction reduction) { return reduction >= Reduction::argmax; }

// output = finish(reduction of element(inputs)).
// The output has the kept axes; each input has those, then the reduced ones. Both groups have rank
// 1 or more, are in the first input's memory order (the reduced axes of a position keep theirs),
// and are merged where every operand allows.
struct Reduce {
  Reduction reduction;
  // Gives one value in a compute dtype, which is the accumulator's; bool only for max and min.
  Program element;
  // From input 0, the accumulator, to the output. Shares the scalars with `element`. Empty for a
  // position, whose output is int64.
  Program finish;

  auto fields() const { return std::tie(reduction, element, finish); }
  bool operator==(const Reduce&) const = default;
};

// output = alpha * softmax(input) + beta * output, along the last axis.
// Both have one float dtype and one shape of rank 2 or more, whose other axes are ordered and
// merged as a map's. The output may be exactly the same elements as the input. A row that holds NaN
// or +inf, or only -inf, gives NaN. Scalars: alpha, beta, in the compute dtype.
struct Softmax {
  bool logarithm = false;
  // False when beta is 0: the output must then not be read.
  bool accumulate = false;

  auto fields() const { return std::tie(logarithm, accumulate); }
  bool operator==(const Softmax&) const = default;
};

// How far float32 operands may be narrowed on CUDA. Other devices and dtypes compute in full.
enum class Precision : std::uint8_t { full, tf32 };

// relu lets NaN through.
enum class Activation : std::uint8_t { none, relu, sigmoid };

// output = alpha * activation(a @ b + bias) + beta * output.
// Output (batch..., m, n); inputs a (batch..., m, k), b (batch..., k, n) and, optionally, a bias of
// the output's shape, as a rule with stride 0 along all axes but one. There is at least one batch
// axis. All have one dtype: a float, or int32 or int64, which wrap and take no bias or activation.
// Scalars: alpha, beta, in the compute dtype.
struct Gemm {
  Precision precision = Precision::full;
  Activation activation = Activation::none;
  // False when beta is 0: the output must then not be read.
  bool accumulate = false;

  auto fields() const { return std::tie(precision, activation, accumulate); }
  bool operator==(const Gemm&) const = default;
};

// output = the element `index * stride` places on from the source's.
// Inputs: the source, of the output's dtype, and the indices, int32 or int64. All have one shape,
// ordered and merged as a map's. A negative index counts from `extent`, which is at least 1; one
// out of range raises a Fault and reads nothing outside the source.
struct Gather {
  std::int64_t extent;
  std::int64_t stride;

  auto fields() const { return std::tie(extent, stride); }
  bool operator==(const Gather&) const = default;
};

struct Operation {
  using Kind = std::variant<Map, Reduce, Softmax, Gemm, Gather>;

  Kind kind;
  SmallVector<Operand, 1> outputs;
  SmallVector<Operand, 3> inputs;

  auto fields() const { return std::tie(kind, outputs, inputs); }
  bool operator==(const Operation&) const = default;
};

// Orders and merges the axes as each kind promises. Until then operands have their caller's axes,
// and a group of axes may be empty. Each operand keeps its first element.
Operation normalize(Operation operation);

// A normalized map that copies `source` to `destination`, casting if their dtypes differ.
Operation copy_operation(const Operand& destination, const Operand& source);

}  // namespace nk
