#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/dims.h"
#include "core/dtype.h"
#include "core/support/small_vector.h"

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

  std::int64_t size() const { return element_count(shape); }
  // Of its distinct elements.
  std::int64_t distinct_bytes() const;

  auto fields() const { return std::tie(dtype, shape, strides, aligned, shares_handle_with); }
  bool operator==(const Operand&) const = default;
};

// One more axis of an input, along which indices choose, so that its shape does not show it.
struct IndexedAxis {
  std::size_t input;
  std::int64_t extent;
  std::int64_t stride;
};

// An operation's operands, as its kind is shown them.
template <class T>
struct OperandLists {
  std::span<T> outputs;
  std::span<T> inputs;
};
using ConstOperands = OperandLists<const Operand>;
using MutableOperands = OperandLists<Operand>;

// Outputs, then inputs.
std::vector<Operand*> pointers_to(MutableOperands operands);

// Rewrites axes [first, last), which the operands share, as the fewest axes (but at least one).
// They are first put in the memory order of `leader`, if there is one.
void merge_axes(const std::vector<Operand*>& operands, std::size_t first, std::size_t last,
                const Operand* leader);
// Merges all axes but the last `trailing`, in the first output's order.
void merge_leading_axes(MutableOperands operands, std::size_t trailing);

// "float32[3, 4]"
std::string operand_text(DType dtype, const Dims& shape);
inline std::string to_text(const Operand& x) { return operand_text(x.dtype, x.shape); }

}  // namespace nk
