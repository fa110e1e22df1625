#pragma once

#include <optional>

#include "backends/cuda/plan/kernel_builder.h"
#include "backends/gpu/quantized.h"

namespace nk::cuda {

// A program on a product's sums, which are its input 0, in the compute dtype.
struct Tail {
  Program program;
  Views outputs;
  // Those after the sums.
  Views inputs;

  // What a Gemm does to its sums.
  static Tail of(const Gemm& gemm, const View& output, const std::optional<View>& bias);
  // Stores the sums as they are.
  static Tail storing(const View& output);

  // Appends it as a map.
  void add_map(Plan& plan, const View& sums) const;
};

// One product of matrices, (1, m, k) and (1, k, n), for a kernel of ours that runs the tail itself.
struct TailedProduct {
  View a;
  View b;
  std::optional<gpu::Quantization> quantization;
  Tail tail;

  std::int64_t m() const { return a.shape[1]; }
  std::int64_t n() const { return b.shape[2]; }
  std::int64_t k() const { return a.shape[2]; }

  // Starts a kernel that includes kernels_cuda/products/tail.cuh, and pushes its Product.
  KernelBuilder start_kernel(std::string name, std::int64_t chunk) const;
  // Appends the kernel that `make` gives for this product. If that sums k in several chunks, it is
  // given a tail that only stores them, and later steps add them up.
  void add_kernel(Plan& plan, std::int64_t splits,
                  const std::function<KernelCall(const TailedProduct&)>& make) const;
};

}  // namespace nk::cuda
