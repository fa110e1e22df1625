#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "backends/wgpu/plan/products/gemm_tail.h"
#include "backends/wgpu/shader/shader.h"

// Where a product's sums go, and the kernel that makes them without tiles.

namespace nk::wgpu {

struct Destination {
  View output;
  // Of the output's shape.
  std::optional<View> bias = {};
  // None for partial sums, which are stored as they are.
  std::optional<Gemm> epilogue = {};
  // Whether partial sums are added to those that the output holds.
  bool continues = false;
  // If there is one, it takes the sums, and `output` gives only their shape and dtype.
  std::optional<Tail> tail = {};

  bool accumulates() const { return epilogue ? epilogue->accumulate : continues; }
  // Declares `finish`, of kernels_wgsl/products/gemm_finish.wgsl.
  void declare_finish(Shader& shader) const;
};

// Calls `add_step` with a place for the sums of `splits` chunks of k. For one chunk that is
// `destination`. For more it is the first of as many row-major arrays, which a later step adds up.
void split_sums(Plan& plan, const Destination& destination, std::int64_t splits,
                const std::function<void(const Destination&)>& add_step);

// An operand with the output's shape, which gives each sum's first term, and the stride along k.
struct Factor {
  View view;
  std::int64_t step;
};

// Sums `k` terms for each output: those of `a`, times those of `b` if there is one.
void add_sums(Plan& plan, const Destination& destination, std::int64_t k, const Factor& a,
              const std::optional<Factor>& b);

}  // namespace nk::wgpu
