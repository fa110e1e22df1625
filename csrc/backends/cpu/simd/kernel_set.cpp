#include "backends/cpu/kernel_set.h"

#include <array>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/vector.h"

namespace nk::cpu::NK_ISA {

// Defined in gemm/.
std::unique_ptr<Kernel> prepare_gemm(const Operation& operation);

namespace {

double run_multiply_adds() {
  constexpr int kChains = kVectorRegisters * 3 / 4;
  constexpr int kRounds = 1 << 20;
  // Volatile, so that the compiler can neither work the result out nor drop it.
  volatile float opaque = 0.5F;
  const Vec<float> factor(opaque);
  std::array<Vec<float>, kChains> chains;
  for (Vec<float>& chain : chains) chain = Vec<float>(opaque);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 32
    for (Vec<float>& chain : chains) chain = xsimd::fma(chain, factor, factor);
  }
  for (const Vec<float>& chain : chains) opaque = xsimd::reduce_add(chain);
  return 2.0 * kLanes<float> * kChains * kRounds;
}

}  // namespace

#define NK_JOIN(a, b, c) a##b##c
#define NK_ENTRY_POINT(isa) NK_JOIN(numkern_, isa, _kernels)

extern "C" constinit const KernelSet NK_ENTRY_POINT(NK_ISA){
    .vector_set = kNativeBytes == 64   ? VectorSet::avx512
                  : kNativeBytes == 32 ? VectorSet::avx2
                                       : VectorSet::none,
    .find_apply = find_apply,
    .find_fused = find_fused,
    .find_select = find_select,
    .find_cast = find_cast,
    .find_complex = find_complex,
    .find_index = find_index,
    .find_copy = find_copy,
    .stream = stream,
    .end_streaming = end_streaming,
    .find_reducer = find_reducer,
    .find_sum = find_sum,
    .find_row_fold = find_row_fold,
    .find_convolution = find_convolution,
    .find_softmax = find_softmax,
    .find_pooling = find_pooling,
    .find_plane_pooling = find_plane_pooling,
    .attention = &kAttentionRoutines,
    .indexing = &kIndexingRoutines,
    .factorize_small = factorize_small,
    .philox = philox,
    .find_sort = find_sort,
    .find_fourier = find_fourier,
    .prepare_gemm = prepare_gemm,
    .run_multiply_adds = run_multiply_adds,
};

}  // namespace nk::cpu::NK_ISA
