#pragma once

#include <memory>

#include "backends/cpu/kernel_set.h"
#include "core/runtime/backend.h"
#include "core/support/error.h"

namespace nk::cpu {

std::unique_ptr<Kernel> prepare_kernel(const Map& map, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const IndirectMap& map, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const FusedGemm& fused, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Reduce& reduce, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const nk::Rows& rows, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Convolution& convolution, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Softmax& softmax, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Scan& scan, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Fourier& fourier, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Gather& gather, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Scatter& scatter, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Compact& compact, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Search& search, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Factorization& how, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Attention& attention, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Pooling& pooling, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Random& random, const Operation& operation);
std::unique_ptr<Kernel> prepare_kernel(const Sort& sort, const Operation& operation);

// For a reduction of bools along lines. Null for any other.
std::unique_ptr<Kernel> prepare_truth_reduction(const Reduce& reduce, const Operation& operation);

inline std::unique_ptr<Kernel> prepare_kernel(const Gemm&, const Operation& operation) {
  return kernel_set().prepare_gemm(operation);
}

}  // namespace nk::cpu
