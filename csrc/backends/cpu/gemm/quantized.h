#pragma once

#include <cstdint>

#include "backends/cpu/gemm/loops.h"
#include "backends/cpu/gemm/matrix.h"
#include "core/operations/operation.h"
#include "core/runtime/backend.h"

// Products whose right operand is int8, and stands for (level - zero point) * scale.
namespace nk::cpu::NK_ISA {

// T is the type of the sums: float or double.
template <class T>
class QuantizedMatrix {
 public:
  // The layout alone. `in` gives it the addresses of one launch.
  explicit QuantizedMatrix(const Operation& gemm);
  QuantizedMatrix in(const Arguments& arguments) const;

  // Those of a range of rows if `per_depth`, and else of columns.
  void read_parameters(Range range, T* scales, T* zeros) const;
  // As pack_panels, of the values that the levels stand for.
  Panels<T> pack(T* scratch, Range depth, Range columns) const;

  Matrix<const std::int8_t> levels;
  bool per_depth;

 private:
  const T* scales_ = nullptr;
  const void* zeros_ = nullptr;
  std::int64_t scale_step_;
  std::int64_t zero_step_;
  bool has_integer_zeros_;
};

// A product of so few rows that it is bound by reading the levels, which therefore go from memory
// straight to the registers.
class FewQuantizedRows {
 public:
  static bool suits(const ProductShape& shape, const QuantizedMatrix<float>& right);
  FewQuantizedRows(const ProductShape& shape, const QuantizedMatrix<float>& right);

  std::size_t scratch_bytes() const;
  // `product` gives the left operand and takes the sums.
  void multiply(const Product<float>& product, const QuantizedMatrix<float>& right,
                std::byte* scratch) const;

 private:
  ProductShape shape_;
  bool along_depth_;
  // With those that fill the last strip.
  std::int64_t rows_;
  // A task takes one chunk of columns over one segment of k. Neither depends on the threads.
  std::int64_t chunk_columns_;
  std::int64_t segment_depth_;
  double grains_;
};

}  // namespace nk::cpu::NK_ISA
