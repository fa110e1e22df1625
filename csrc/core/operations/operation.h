#pragma once

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <variant>

#include "core/buffer.h"
#include "core/device.h"
#include "core/kinds/attention.h"
#include "core/kinds/compact.h"
#include "core/kinds/convolution.h"
#include "core/kinds/factorization.h"
#include "core/kinds/fourier.h"
#include "core/kinds/fused_gemm.h"
#include "core/kinds/gather.h"
#include "core/kinds/gemm.h"
#include "core/kinds/indirect_map.h"
#include "core/kinds/map.h"
#include "core/kinds/pooling.h"
#include "core/kinds/random.h"
#include "core/kinds/reduce.h"
#include "core/kinds/rows.h"
#include "core/kinds/scan.h"
#include "core/kinds/scatter.h"
#include "core/kinds/search.h"
#include "core/kinds/softmax.h"
#include "core/kinds/sort.h"

// An operation is a value: which kernel, its parameters and each operand's layout, but no address
// and no run-time scalar. Each kind, in core/kinds/, states what a back end may rely on. For all
// kinds:
//  - no operand is empty, and an axis of extent 1 has stride 0;
//  - strides may be negative, and those of inputs may be 0;
//  - an output overlaps neither itself nor another operand, unless its kind says so;
//  - no byte outside an output's elements may change.
//
// A kind is a struct with `fields()`, NK_SAVED_NAMES for them, and:
//   kSavedAs             its tag in a graph file
//   name()               for profiles: "map(multiply, add)", "conv2d_backward_data"
//   normalize(operands)  orders and merges the axes as it promises
//   verify(verifier)     refuses an operation from a file that breaks those promises
// It may also have a member named like any function at the end of this file, to replace the
// default.

namespace nk {

struct Operation {
  using Kind = std::variant<Map, Reduce, Softmax, Scan, Gemm, Gather, Convolution, Pooling, Random,
                            Sort, Search, Compact, Scatter, Fourier, Factorization, Attention,
                            IndirectMap, FusedGemm, Rows>;

  Kind kind;
  SmallVector<Operand, 1> outputs;
  SmallVector<Operand, 3> inputs;

  ConstOperands operands() const { return {outputs, inputs}; }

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

std::string kernel_name(const Operation::Kind& kind);
void verify(const Operation::Kind& kind, const Verifier& verifier);

// Whether the first output is read, or only partly written. By default it is not.
bool reads_output(const Operation::Kind& kind);
// Whether a launch can raise a Fault. By default it cannot.
bool may_fault(const Operation::Kind& kind);
// By default, there is none. A kind that has one also has the setter.
std::optional<IndexedAxis> indexed_axis(const Operation::Kind& kind);
void set_indexed_stride(Operation::Kind& kind, std::int64_t stride);
// The operands that set the size of the work, as text. By default, the first output.
std::string main_operands(const Operation& operation);
// The least traffic to memory. By default, each operand's distinct elements, once for reading and
// once for writing.
std::int64_t bytes_touched(const Operation& operation);
// Scalar operations, roughly, where they outweigh the traffic. By default 0.
double arithmetic(const Operation& operation);

}  // namespace nk
