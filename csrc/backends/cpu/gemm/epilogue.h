#pragma once

#include "backends/cpu/gemm/group.h"
#include "backends/cpu/gemm/matrix.h"
#include "core/operations/operation.h"

namespace nk::cpu::NK_ISA {

// output = alpha * activation(sums + bias) + beta * output
template <class S>
struct Epilogue {
  Activation activation;
  // False when the output must not be read.
  bool accumulate;
  SumOf<S> alpha;
  SumOf<S> beta;

  // `bias.data` may be null. The rows of `sums` are readable in whole vectors.
  void apply(Matrix<S> output, Rows<SumOf<S>> sums, Matrix<const S> bias, std::int64_t rows,
             std::int64_t columns) const;
};

}  // namespace nk::cpu::NK_ISA
