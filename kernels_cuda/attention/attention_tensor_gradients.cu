// attention_gradients.cu for 16-bit floats, on the tensor cores. Each warp has 16 keys. It computes
// their scores transposed, so that p^T and ds^T reach the products for dv and dk in its registers.
// Only dq = ds @ k goes through shared memory, while the next queries arrive.
#include "attention/key_tile.cuh"
#include "attention/tensor_rows.cuh"
#include "library/early_start.cuh"

constexpr int kThreads = 2 * kTileKeys;
constexpr int kRowThreads = kThreads / kTileRows;
constexpr int kRowOctets = kTileRows / 8;
// For dq, a team of warps has 16 queries, and each of them every kTeam-th pair of octets.
constexpr int kTeam = kTileKeys / kTileRows;
constexpr int kOwnPairs = (kKeyOctets / 2 + kTeam - 1) / kTeam;

struct alignas(16) Measures {
  float largest, log_total;
  // The sum of y * dy.
  float expected;
};

struct Shared {
  Octet k[kTileKeys * kKeyStep];
  Octet v[kTileKeys * kValueStep];
  Octet q[kTileRows * kKeyStep];
  Octet dy[kTileRows * kValueStep];
  // For each key.
  Octet ds[kTileKeys * (kRowOctets + 1)];
  Measures measures[kTileRows];
};
static_assert(sizeof(Shared) == ${shared_bytes});

__forceinline__ void start_queries(Shared& shared, const Head& head, Index top) {
  const Index end = head.p.queries;
  start_rows<kQ, kTileRows, kThreads>(shared.q, head, top, end);
  start_rows<kDy, kTileRows, kThreads>(shared.dy, head, top, end);
  const int row = threadIdx.x / kRowThreads;
  const Index query = min(top + row, end - 1);
  Measures measures = {head.at<float>(kStatistics, query, 0), head.at<float>(kStatistics, query, 1), 0};
#pragma unroll
  for (int i = 0; 4 * i < kValueWidth; i += kRowThreads) {
    const int quad = i + threadIdx.x % kRowThreads;
    measures.expected = add_dot(measures.expected, head.quad<kY, ${packed_y}>(query, end, quad),
                                head.quad<kDy, true>(query, end, quad));
  }
#pragma unroll
  for (int distance = 1; distance < kRowThreads; distance *= 2) {
    measures.expected += __shfl_xor_sync(0xffffffff, measures.expected, distance);
  }
  if (threadIdx.x % kRowThreads == 0) shared.measures[row] = measures;
}

// Shows `visit` this thread's pairs of dq, for the queries from `top`. No other thread touches them.
template <class Visit>
__forceinline__ void for_own_dq(const Head& head, Index top, Visit visit) {
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < 4 * kOwnPairs; ++i) {
    const Index query = top + warp / kTeam * 16 + i % 2 * 8 + lane / 4;
    const int column = 16 * (warp % kTeam + i / 4 * kTeam) + i / 2 % 2 * 8 + 2 * (lane % 4);
    if (query >= head.p.queries || column >= kKeyWidth) continue;
    visit(i, reinterpret_cast<float2&>(head.at<float>(kDq, query, head.part * kKeyWidth + column)));
  }
}

__forceinline__ void multiply_for_dq(float (&sums)[2 * kOwnPairs][4], const Shared& shared) {
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int key = 0; key < kTileKeys; key += 16) {
    const Fragment left = load_fragment<true>(
        &shared.ds[(key + lane / 16 * 8 + lane % 8) * (kRowOctets + 1) + warp / kTeam * 2 + lane / 8 % 2]);
#pragma unroll
    for (int i = 0; i < kOwnPairs; ++i) {
      // A warp with no such pair repeats the last.
      const int octet = min(2 * (warp % kTeam + i * kTeam), kKeyOctets - 2);
      const Fragment right =
          load_fragment<true>(&shared.k[(key + lane % 16) * kKeyStep + octet + lane / 16]);
      add_product(sums[2 * i], left, right, 0);
      add_product(sums[2 * i + 1], left, right, 1);
    }
  }
}

// For `key` and the eighth after it.
template <int kOperand, int kWidth, int kOctets>
__forceinline__ void store_key_gradient(const Head& head, Index key, const float (&sums)[kOctets][4],
                                        float factor) {
#pragma unroll
  for (int i = 0; i < kWidth / 4; ++i) {
    if (key + i % 2 * 8 >= head.p.keys) continue;
    const float* pair = &sums[i / 2][i % 2 * 2];
    float& first = head.at<float>(kOperand, key + i % 2 * 8, i / 2 * 8 + threadIdx.x % 4 * 2);
    reinterpret_cast<float2&>(first) = {pair[0] * factor, pair[1] * factor};
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    nk_attention_tensor_gradients(const Parameters p) {
  extern __shared__ Octet memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int lane = threadIdx.x % 32;
  const int warp_keys = threadIdx.x / 32 * 16;
  const int own_key = warp_keys + lane / 4;
  const Head head = head_of_block(p);
  const float scale = p.arguments.scalar<float>(0);
  wait_for_earlier_kernels();
  const Index start = head.part * kTileKeys;
  for (Index top = 0; top < min(first_top(p, start), p.queries); top += kTileRows) {
    for_own_dq(head, top, [](int, float2& dq) { dq = {0, 0}; });
  }

#pragma unroll 1
  for (Index first = start; first < p.keys; first += p.parts * kTileKeys) {
    if (first_top(p, first) < p.queries) {
      __syncthreads();
      start_rows<kK, kTileKeys, kThreads>(shared.k, head, first, p.keys);
      start_rows<kV, kTileKeys, kThreads>(shared.v, head, first, p.keys);
      start_queries(shared, head, first_top(p, first));
    }
    float dk[1][kKeyOctets][4] = {};
    float dv[1][kValueOctets][4] = {};
#pragma unroll 1
    for (Index top = first_top(p, first); top < p.queries; top += kTileRows) {
      await_octet_copies();
      float weights[1][kRowOctets][4] = {};
      float ds[1][kRowOctets][4] = {};
      add_row_products<kKeyOctets>(weights, shared.k + warp_keys * kKeyStep, shared.q);
      add_row_products<kValueOctets>(ds, shared.v + warp_keys * kValueStep, shared.dy);
      const auto for_each_score = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < 4 * kRowOctets; ++i) {
          visit(weights[0][i / 4][i % 4], ds[0][i / 4][i % 4], i / 4 * 8 + 2 * (lane % 4) + i % 2,
                first + own_key + i / 2 % 2 * 8);
        }
      };
      for_each_score([&](float& score, float&, int, Index) { score *= scale; });
      if (kHasBias || kHasKeep || top + kTileRows > p.queries ||
          first + kTileKeys > min(p.keys, top + p.diagonal + 1)) {
        for_each_score([&](float& score, float&, int row, Index key) {
          const Index query = top + row;
          const float masked = head.masked(score, min(query, p.queries - 1), min(key, p.keys - 1));
          score = query < p.queries && key < p.keys && key <= query + p.diagonal ? masked : lowest<float>();
        });
      }
      for_each_score([&](float& weight, float& gradient, int row, Index) {
        const Measures measures = shared.measures[row];
        weight = weight_of(weight - measures.largest - measures.log_total);
        gradient = weight * (gradient - measures.expected);
      });
#pragma unroll
      for (int i = 0; i < 2 * kRowOctets; ++i) {
        const float* pair = &ds[0][i / 2][i % 2 * 2];
        shared.ds[(own_key + i % 2 * 8) * (kRowOctets + 1) + i / 2].pairs[lane % 4] =
            narrowed_pair(pair[0], pair[1]);
      }
      add_weighted_rows(dv, weights, shared.dy);
      float2 earlier[4 * kOwnPairs] = {};
      if (first != start) for_own_dq(head, top, [&](int i, float2& dq) { earlier[i] = dq; });
      add_weighted_rows(dk, ds, shared.q);
      __syncthreads();

      if (top + kTileRows < p.queries) start_queries(shared, head, top + kTileRows);
      float terms[2 * kOwnPairs][4] = {};
      multiply_for_dq(terms, shared);
      for_own_dq(head, top, [&](int i, float2& dq) {
        const float* pair = &terms[i / 2][i % 2 * 2];
        dq = {fmaf(scale, pair[0], earlier[i].x), fmaf(scale, pair[1], earlier[i].y)};
      });
    }
    store_key_gradient<kDk, kKeyWidth>(head, first + own_key, dk[0], scale);
    store_key_gradient<kDv, kValueWidth>(head, first + own_key, dv[0], 1);
  }
}
