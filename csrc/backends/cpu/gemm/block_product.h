#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/gemm/layout.h"
#include "backends/cpu/gemm/loops.h"
#include "core/runtime/backend.h"

namespace nk::cpu {

// Takes a product's complete sums while they are in the cache, from several threads at once. Rows
// and columns are those of the product's layout.
class BlockSink {
 public:
  // The rows of `sums` lie `step` elements apart. Unless there is only one, that is one of the
  // product's `sums_steps`, or the output's own.
  virtual void take(std::int64_t batch, Range rows, Range columns, void* sums,
                    std::int64_t step) const = 0;

  // Whether the sums may wait in the output. The product then fetches its cache lines while it
  // multiplies, where the sink would have to wait for them.
  bool lends_output = false;

 protected:
  ~BlockSink() = default;
};

// The kernel of a Gemm of floats.
class BlockProduct : public Kernel {
 public:
  void launch(const Arguments& arguments) const final { run(arguments, nullptr); }
  // With a sink, alpha must be 1, the epilogue is skipped, and the output is written only if lent.
  virtual void run(const Arguments& arguments, const BlockSink* sink) const = 0;

  virtual const GemmLayout& layout() const = 0;
  virtual std::array<std::int64_t, 2> sums_steps() const = 0;
};

}  // namespace nk::cpu
