#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <variant>

#include "core/buffer.h"
#include "core/device.h"
#include "core/dims.h"
#include "core/dtype.h"
#include "core/operations/fault.h"
#include "core/operations/program.h"
#include "core/options.h"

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

// output[..., i] = input[..., 0] + ... + input[..., i], along the last axis.
// Both have one dtype (float32, float64, or int32 or int64, which wrap) and one shape of rank 2 or
// more, whose other axes are ordered and merged as a map's. The output may be exactly the same
// elements as the input. The order of the additions depends on the layout alone.
struct Scan {
  auto fields() const { return std::tie(); }
  bool operator==(const Scan&) const = default;
};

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
  // Class labels do not count from the end: a negative one is out of range.
  bool labels = false;

  Fault::Kind fault_kind() const {
    return labels ? Fault::Kind::label_out_of_range : Fault::Kind::index_out_of_range;
  }
  auto fields() const { return std::tie(extent, stride, labels); }
  bool operator==(const Gather&) const = default;
};

// A 2-D cross-correlation with zero padding, or one of its gradients. With x (N, C, H, W), w (K,
// C / groups, R, S) and y (N, K, P, Q), all of one float dtype and with any strides:
//   forward          y  = activation(conv(x, w) + bias)    inputs x, w and, optionally, bias (K,)
//   backward_data    dx, 0 where no window reaches         inputs dy, w
//   backward_filter  dw = alpha * gradient + beta * dw     inputs dy, x
// Scalars: alpha, beta, in the compute dtype; 1 and 0 but for backward_filter.
struct Convolution {
  enum class Pass : std::uint8_t { forward, backward_data, backward_filter };

  Pass pass;
  Window window;
  std::int64_t groups = 1;
  Precision precision = Precision::full;
  Activation activation = Activation::none;
  // False when beta is 0: the output must then not be read.
  bool accumulate = false;

  auto fields() const { return std::tie(pass, window, groups, precision, activation, accumulate); }
  bool operator==(const Convolution&) const = default;
};

// 2-D pooling or its gradient, as PyTorch's. With x (N, C, H, W) and y (N, C, P, Q), of one float
// dtype and with any strides: forward gives y from x; backward gives dx from dy and, for max, x.
// The dilation is 1. Each window holds at least one element of x, and the last may reach past the
// padding.
struct Pooling {
  enum class Mode : std::uint8_t {
    // NaN goes through. The gradient goes to the window's last NaN, else to the first of its ties.
    max,
    // Divides by the number of the window's places that lie in x or its padding.
    average_with_padding,
    // Divides by the number that lie in x.
    average,
  };

  Mode mode;
  bool backward = false;
  Pair size;
  Window window;

  auto fields() const { return std::tie(mode, backward, size, window); }
  bool operator==(const Pooling&) const = default;
};

// A map of one output whose program also reads random words from Philox4x32-10.
// The element at `position` (the sum of its indices times `positions`) owns words position * words
// and on of a stream whose word i is word i % 4 of the block at counter + i / 4. That sum is taken
// in the counter's low 64 bits. The program sees its words as uint32 inputs, numbered after the
// operands. Scalars 0 to 5 are uint32: the key's two words, then the counter's four, lowest first.
struct Random {
  static constexpr std::size_t kStateScalars = 6;

  Program program;
  // For each element: 1, 2 or 4.
  std::uint8_t words = 1;
  // Not negative, and merged along with the operands' strides; {1} for row-major data.
  Dims positions;

  auto fields() const { return std::tie(program, words, positions); }
  bool operator==(const Random&) const = default;
};

struct Operation {
  using Kind = std::variant<Map, Reduce, Softmax, Scan, Gemm, Gather, Convolution, Pooling, Random>;

  Kind kind;
  SmallVector<Operand, 1> outputs;
  SmallVector<Operand, 3> inputs;

  auto fields() const { return std::tie(kind, outputs, inputs); }
  bool operator==(const Operation&) const = default;
};

// Sets each operand's `aligned` and `shares_handle_with` from where it lies.
void describe_addresses(Operation& operation, DeviceKind kind, std::span<const Buffer> outputs,
                        std::span<const Buffer> inputs);

// Orders and merges the axes as each kind promises. Until then operands have their caller's axes,
// and a group of axes may be empty. Each operand keeps its first element.
Operation normalize(Operation operation);

// A normalized map that copies `source` to `destination`, casting if their dtypes differ.
Operation copy_operation(const Operand& destination, const Operand& source);

}  // namespace nk
