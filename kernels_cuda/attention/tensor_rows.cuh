// A head's rows of 16-bit floats in shared memory, and a warp's products of them. Its results are
// [band][octet][4]: of each 16 rows and 8 columns, a lane has two neighbours in two rows, 8 apart.
#include "attention/head.cuh"
#include "library/warp_products.cuh"

// In octets. Rows are padded with zeros to whole fragments, and an odd step spreads them over banks.
constexpr int kKeyOctets = (kKeyWidth + 15) / 16 * 2;
constexpr int kValueOctets = (kValueWidth + 15) / 16 * 2;
constexpr int kKeyStep = kKeyOctets + 1;
constexpr int kValueStep = kValueOctets + 1;

// The whole block starts to copy kCount rows from `first`. Those from `end` on are zeros.
template <int kOperand, int kCount, int kThreads>
__forceinline__ void start_rows(Octet* rows, const Head& head, Index first, Index end) {
  constexpr bool kIsLikeKeys = kOperand == kQ || kOperand == kK;
  constexpr int kWidth = kIsLikeKeys ? kKeyWidth : kValueWidth;
  constexpr int kOctets = kIsLikeKeys ? kKeyOctets : kValueOctets;
  const Element* origin = &head.at<Element>(kOperand, 0, 0);
#pragma unroll
  for (int i = 0; i < kCount * kOctets; i += kThreads) {
    const int row = (i + threadIdx.x % kThreads) / kOctets;
    const int octet = (i + threadIdx.x % kThreads) % kOctets;
    const bool exists = first + row < end && 8 * octet < kWidth;
    const Index offset = exists ? (first + row) * head.p.row_strides.of[kOperand] + 8 * octet : 0;
    if (row < kCount) start_octet_copy(rows + row * (kOctets + 1) + octet, origin + offset, exists);
  }
}

// sums += a @ b^T, for rows of kDepth octets.
template <int kDepth, int kBands, int kOctets>
__forceinline__ void add_row_products(float (&sums)[kBands][kOctets][4], const Octet* a,
                                      const Octet* b) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int octet = 0; octet < kDepth; octet += 2) {
    Fragment left[kBands];
#pragma unroll
    for (int band = 0; band < kBands; ++band) {
      left[band] = load_fragment<false>(&a[(16 * band + lane % 16) * (kDepth + 1) + octet + lane / 16]);
    }
#pragma unroll
    for (int j = 0; j < kOctets; j += 2) {
      const Fragment right = load_fragment<false>(
          &b[(8 * (j + lane / 16) + lane % 8) * (kDepth + 1) + octet + lane / 8 % 2]);
#pragma unroll
      for (int i = 0; i < 2 * kBands; ++i) add_product(sums[i / 2][j + i % 2], left[i / 2], right, i % 2);
    }
  }
}

// sums += weights @ rows, with the weights rounded to 16 bits.
template <int kBands, int kOctets, int kDepth>
__forceinline__ void add_weighted_rows(float (&sums)[kBands][kOctets][4],
                                       const float (&weights)[kBands][kDepth][4], const Octet* rows) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int j = 0; j < kDepth; j += 2) {
    Fragment left[kBands];
#pragma unroll
    for (int i = 0; i < 4 * kBands; ++i) {
      const float* pair = &weights[i / 4][j + i / 2 % 2][i % 2 * 2];
      left[i / 4].pairs[i % 4] = narrowed_pair(pair[0], pair[1]);
    }
#pragma unroll
    for (int octet = 0; octet < kOctets; octet += 2) {
      const Fragment right =
          load_fragment<true>(&rows[(8 * j + lane % 16) * (kOctets + 1) + octet + lane / 16]);
#pragma unroll
      for (int i = 0; i < 2 * kBands; ++i) {
        add_product(sums[i / 2][octet + i % 2], left[i / 2], right, i % 2);
      }
    }
  }
}

// exp(x), in two instructions, since subnormal weights may be 0.
__forceinline__ float weight_of(float x) {
  float weight;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(weight) : "f"(x * 0x1.715476p0f));
  return weight;
}
