#pragma once

#include "backends/cpu/kernel_set.h"

// What each set puts in its KernelSet.
namespace nk::cpu::NK_ISA {

BlockFunction find_apply(ScalarOp op, DType dtype);
FusedFunction find_fused(DType dtype);
BlockFunction find_select(DType dtype);
BlockFunction find_cast(DType from, DType to);
// What `find_apply` gives for a complex dtype: see tiles/pairing.h. Null if there is none.
BlockFunction find_paired(ScalarOp op, DType dtype);
ComplexFunctions find_complex(DType dtype);
BlockFunction find_index(DType dtype);
CopyFunction find_copy(DType dtype);
void stream(std::byte* to, const std::byte* from, std::int64_t bytes);
void end_streaming();
Reducer find_reducer(Reduction reduction, DType dtype);
Reducer find_sum(Summand summand, DType dtype);
// What `find_sum` gives for the products.
Reducer find_product_sum(Summand summand, DType dtype);
RowFold find_row_fold(Reduction reduction, DType dtype, bool of_products);
const ConvolutionRoutines& find_convolution(DType dtype);
SoftmaxFunctions find_softmax(DType dtype, bool lines_are_columns);
PoolingFunction find_pooling(const Pooling& pooling, DType dtype);
PoolingFunction find_plane_pooling(const Pooling& pooling, DType dtype);
extern const AttentionRoutineSet kAttentionRoutines;
extern const IndexingRoutines kIndexingRoutines;
std::int64_t factorize_small(const SmallMatrices& job);
void philox(std::uint32_t* words, const ScalarBits* state, std::uint64_t first, std::int64_t count);
const SortRoutines& find_sort(DType dtype);
const FourierRoutines& find_fourier(DType dtype);

}  // namespace nk::cpu::NK_ISA
