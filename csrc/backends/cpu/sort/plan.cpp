#include "backends/cpu/sort/plan.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/sort/counting.h"
#include "backends/cpu/sort/keys.h"

namespace nk::cpu {
namespace {

// Beyond it, transposing the rows costs more than a call for each.
std::int64_t longest_network(std::int64_t size, bool gives_indices) {
  return size == 8 && !gives_indices ? 16 : 32;
}

using KeyRanges = std::vector<Bounds<std::uint64_t>>;

template <class Keys>
KeyRanges zeros_and_nans() {
  return {{Keys::encode(Keys::kSign), Keys::encode(0)},
          {Keys::encode(Keys::kInfinity + 1), std::numeric_limits<typename Keys::Bits>::max()}};
}

KeyRanges twins_of(DType dtype) {
  switch (dtype) {
    case DType::bool_: return {{1, UINT8_MAX}};
    case DType::bfloat16: return zeros_and_nans<BFloat16Keys>();
    case DType::float16: return zeros_and_nans<HalfKeys>();
    case DType::float32: return zeros_and_nans<SingleKeys>();
    case DType::float64: return zeros_and_nans<DoubleKeys>();
    default: return {};
  }
}

template <class Bits>
void gather_bits(std::byte* to, const std::byte* from, std::uint64_t last,
                 const std::int64_t* indices, std::int64_t count) {
  // An index may be anything if another thread wrote to the input between two passes over it.
  for (std::int64_t i = 0; i < count; ++i) {
    reinterpret_cast<Bits*>(to)[i] =
        reinterpret_cast<const Bits*>(from)[std::min<std::uint64_t>(indices[i], last)];
  }
}

}  // namespace

SortPlan::SortPlan(const Sort& sort, const Operation& operation)
    : sort(sort),
      dtype(operation.inputs[0].dtype),
      size(itemsize(dtype)),
      length(operation.inputs[0].shape.back()),
      count(operation.outputs[0].shape.back()),
      routines(kernel_set().find_sort(dtype)) {
  if (length <= longest_network(size, sort.gives_indices())) {
    method = Method::network;
  } else if (size <= 2 && length >= kElementsPerBin << key_bits() && 2 * count > length &&
             !is_partition()) {
    method = Method::counting;
  } else if (sort.gives_indices()) {
    layout.index_bits = std::bit_width(static_cast<std::uint64_t>(length - 1));
  }
  word_size = key_bits() + layout.index_bits <= 32 ? 4 : 8;
  layout.shift = std::max(0, key_bits() + layout.index_bits - 64);

  const std::uint64_t ones = UINT64_MAX >> (64 - key_bits());
  layout.flip = (is_signed(dtype) ? ones / 2 + 1 : 0) ^ (sort.descending ? ones : 0);
  if (!sort.gives_indices() && !is_partition()) twins = twins_of(dtype);
  if (sort.descending) {
    for (auto& keys : twins) keys = {keys.high ^ ones, keys.low ^ ones};
  }
}

void SortPlan::gather(std::byte* to, const std::byte* from, std::int64_t extent,
                      const std::int64_t* indices, std::int64_t elements) const {
  switch (size) {
    case 1: return gather_bits<std::uint8_t>(to, from, extent - 1, indices, elements);
    case 2: return gather_bits<std::uint16_t>(to, from, extent - 1, indices, elements);
    case 4: return gather_bits<std::uint32_t>(to, from, extent - 1, indices, elements);
    default: return gather_bits<std::uint64_t>(to, from, extent - 1, indices, elements);
  }
}

}  // namespace nk::cpu
