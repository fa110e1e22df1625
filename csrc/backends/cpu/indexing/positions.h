#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/indexing/routines.h"
#include "core/operations/fault.h"

namespace nk::cpu {

// Positions are checked and turned into offsets a batch at a time. The loops that follow need not
// know their dtype, and read a copy that no other thread can change.
inline constexpr std::int64_t kBatch = 256;
using Offsets = std::array<std::int64_t, kBatch>;

// 0, stride, 2 * stride and so on, for a batch of `count` rows or more.
inline std::vector<std::int64_t> even_offsets(std::int64_t count, std::int64_t stride) {
  std::vector<std::int64_t> offsets(std::min(count, kBatch));
  for (std::int64_t i = 0; i < std::ssize(offsets); ++i) offsets[i] = i * stride;
  return offsets;
}

// Reads positions that lie `step` elements apart.
class PositionReader {
 public:
  PositionReader() = default;
  PositionReader(DType dtype, std::int64_t step,
                 Fault::Kind fault = Fault::Kind::index_out_of_range)
      : resolve_(kernel_set().indexing->find_resolve(dtype)),
        size_(itemsize(dtype)),
        step_(step),
        fault_(fault) {}

  // Raises the Fault of the first of these that is out of range.
  void read(Offsets& offsets, const std::byte* positions, std::int64_t first, std::int64_t count,
            const Addressing& addressing) const {
    positions += first * step_ * size_;
    // If the search finds no fault, another thread has changed the positions.
    while (!resolve_(offsets.data(), positions, step_, count, addressing)) [[unlikely]] {
      raise_first_fault(positions, count, addressing);
    }
  }

 private:
  [[gnu::cold]] void raise_first_fault(const std::byte* positions, std::int64_t count,
                                       const Addressing& addressing) const {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t position =
          size_ == 4 ? reinterpret_cast<const std::int32_t*>(positions)[i * step_]
                     : reinterpret_cast<const std::int64_t*>(positions)[i * step_];
      if (position < -addressing.wrap || position >= addressing.extent)
        raise_fault({fault_, position, addressing.extent});
    }
  }

  ResolveFunction resolve_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t step_ = 0;
  Fault::Kind fault_ = Fault::Kind::none;
};

}  // namespace nk::cpu
