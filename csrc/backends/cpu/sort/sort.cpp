#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

// An unsigned integer that orders as the element does.
std::uint64_t sort_key(const std::byte* element, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, itemsize(dtype));
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(dtype) - 1);
  if (dtype == DType::bool_) return bits != 0;
  if (!is_float(dtype)) return is_signed(dtype) ? bits ^ sign : bits;
  const std::uint64_t infinity = sign - (std::uint64_t{1} << (dtypes::row(dtype).digits - 1));
  const std::uint64_t magnitude = bits & (sign - 1);
  if (magnitude > infinity) return UINT64_MAX;
  return bits & sign ? sign - magnitude : sign + magnitude;
}

class SortKernel final : public Kernel {
 public:
  SortKernel(const Sort& sort, const Operation& operation)
      : sort_(sort), input_(operation.inputs[0]), outputs_(operation.outputs) {
    scratch_bytes = {input_.size() * sizeof(Entry)};
  }

  void launch(const Arguments& arguments) const override {
    const std::int64_t length = input_.shape.back();
    const std::int64_t size = itemsize(input_.dtype);
    parallel_for(input_.size() / length, [&](std::int64_t row) {
      const auto element = [&](const Operand& operand, Buffer buffer, std::int64_t column) {
        std::int64_t offset = column * operand.strides.back();
        std::int64_t rest = row;
        for (std::size_t axis = operand.shape.size() - 1; axis-- > 0; rest /= operand.shape[axis])
          offset += rest % operand.shape[axis] * operand.strides[axis];
        return static_cast<std::byte*>(buffer.address()) + offset * itemsize(operand.dtype);
      };
      Entry* entries = reinterpret_cast<Entry*>(arguments.scratch[0].address()) + row * length;
      for (std::int64_t i = 0; i < length; ++i) {
        const std::uint64_t key = sort_key(element(input_, arguments.inputs[0], i), input_.dtype);
        entries[i] = {sort_.descending ? ~key : key, i};
      }
      std::sort(entries, entries + length);
      for (std::int64_t i = 0; i < outputs_[0].shape.back(); ++i) {
        const std::int64_t index = entries[sort_.first + i].second;
        if (sort_.gives_values()) {
          std::memcpy(element(outputs_[0], arguments.outputs[0], i),
                      element(input_, arguments.inputs[0], index), size);
        }
        if (sort_.gives_indices())
          std::memcpy(element(outputs_.back(), arguments.outputs.back(), i), &index, sizeof index);
      }
    });
  }

 private:
  using Entry = std::pair<std::uint64_t, std::int64_t>;

  Sort sort_;
  Operand input_;
  decltype(Operation::outputs) outputs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Sort& sort, const Operation& operation) {
  return std::make_unique<SortKernel>(sort, operation);
}

}  // namespace nk::cpu
