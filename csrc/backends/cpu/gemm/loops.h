#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/gemm/group.h"
#include "backends/cpu/gemm/plan.h"

namespace nk::cpu {

struct Range {
  std::int64_t first;
  std::int64_t count;

  std::int64_t end() const { return first + count; }
};

// Where a product's operands come from and where its sums go. They need not be matrices in memory:
// the loops see only the blocks that these methods hand over, from several threads at once.
template <class T>
class Product {
 public:
  // Each gives a block where it lies, or packs it into `scratch` if the plan has room for that.
  virtual Rows<const T> left(std::int64_t batch, Range rows, Range depth, T* scratch) const = 0;
  virtual Panels<T> right(std::int64_t batch, Range depth, Range columns, T* scratch) const = 0;

  // The output, if sums can be stored there as they are; else null.
  virtual Rows<T> plain_output(std::int64_t batch) const = 0;
  // Takes the complete sums that were not stored in the plain output, while they are in the cache.
  virtual void finish(std::int64_t batch, Range rows, Range columns, Rows<T> sums) const = 0;
  // Is told of those that were, while they are in the cache too.
  virtual void note_stored(std::int64_t /*batch*/, Range /*rows*/, Range /*columns*/) const {}

 protected:
  ~Product() = default;
};

// `scratch` holds plan.scratch_bytes(), aligned to 64.
template <class T>
void multiply(const Product<T>& product, const Plan& plan, const Microkernels<T>& kernels,
              std::byte* scratch);

}  // namespace nk::cpu
