// Attention's backward pass. See FusedGradients, in csrc/backends/gpu/attention.h. A block holds a
// tile of keys and values, and takes it through the queries a tile at a time. Its two sides run the
// same code on different rows:
//
//   side   multiplies   which becomes                  and adds up
//   0      q @ k^T      the weights p                  dv = p^T @ dy
//   1      dy @ v^T     the scores' gradients ds       dk = ds^T @ q
//
// Then each takes half of the keys for dq = ds @ k. Here q has been scaled.
#include "attention/key_tile.cuh"
#include "library/early_start.cuh"

constexpr int kDown = 8;
constexpr int kAcross = ${across};
// What one thread multiplies. Its queries, keys and quads are interleaved with the others'.
constexpr int kKeys = kTileKeys / kAcross;
constexpr int kRows = kTileRows / kDown;
constexpr int kQuads = ${quads};

constexpr int kThreads = 2 * kDown * kAcross;
constexpr int kColumns = kQuads / kDown;
// Between the products, each query belongs to a few neighbouring threads.
constexpr int kRowThreads = kThreads / kTileRows;
constexpr int kFetches = kQuads / kRowThreads;
// In quads. The odd steps put neighbouring rows on different banks.
constexpr int kStep = kQuads + 1;
constexpr int kScoreStep = kTileKeys / 4 + 1;

struct Side {
  Quad keys[kTileKeys * kStep];
  // Of q or dy, and then of this side's terms of dq.
  Quad rows[kTileRows * kStep];
  // For each query, quads of one thread's keys.
  Quad scores[kTileRows * kScoreStep];
};

struct Shared {
  Side sides[2];
  // Each thread's terms of its query's sum of y * dy.
  float expected[kThreads];
};
static_assert(sizeof(Shared) == ${shared_bytes});

// The key in a lane of a quad of scores.
__forceinline__ int key_at(int quad, int lane) {
  return quad % kAcross + (quad / kAcross * 4 + lane) * kAcross;
}

__forceinline__ Quad* quads_of(const Head& head, int operand, Index row) {
  return reinterpret_cast<Quad*>(&head.at<float>(operand, row, 0));
}

__forceinline__ void multiply_rows(Side& side, int down, int across) {
  float scores[kRows][kKeys] = {};
#pragma unroll 4
  for (int quad = 0; quad < kQuads; ++quad) {
    add_dots<kDown * kStep, kAcross * kStep>(scores, &side.rows[down * kStep + quad],
                                             &side.keys[across * kStep + quad]);
  }
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
#pragma unroll
    for (int j = 0; j < kKeys; j += 4) {
      side.scores[(down + i * kDown) * kScoreStep + j / 4 * kAcross + across] = {
          {scores[i][j], scores[i][j + 1], scores[i][j + 2], scores[i][j + 3]}};
    }
  }
}

// Turns the products into p and ds. The query's keys end at `seen`.
__forceinline__ void weigh_products(Shared& shared, const Head& head, Index query, Index first,
                                    Index seen, float largest, float log_total) {
  const int row = threadIdx.x % kThreads / kRowThreads;
  float expected = 0;
#pragma unroll
  for (int i = 0; i < kRowThreads; ++i) expected += shared.expected[row * kRowThreads + i];
#pragma unroll
  for (int i = 0; i < kTileKeys / 4; i += kRowThreads) {
    const int quad = i + threadIdx.x % kRowThreads;
    Quad weights = shared.sides[0].scores[row * kScoreStep + quad];
    Quad gradients = shared.sides[1].scores[row * kScoreStep + quad];
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      const Index key = first + key_at(quad, lane);
      float& weight = weights.of[lane];
      const float score = key < seen ? head.masked(weight, query, key) : lowest<float>();
      weight = __expf(score - largest - log_total);
      gradients.of[lane] = weight * (gradients.of[lane] - expected);
    }
    shared.sides[0].scores[row * kScoreStep + quad] = weights;
    shared.sides[1].scores[row * kScoreStep + quad] = gradients;
  }
}

// sums += scores^T @ rows.
__forceinline__ void add_key_terms(Quad (&sums)[kKeys][kColumns], const Quad* scores,
                                   const Quad* rows, int down, int across) {
#pragma unroll 8
  for (int row = 0; row < kTileRows; ++row) {
    Quad factors[kKeys / 4];
#pragma unroll
    for (int j = 0; j < kKeys / 4; ++j) factors[j] = scores[row * kScoreStep + j * kAcross + across];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const Quad terms = rows[row * kStep + down + c * kDown];
#pragma unroll
      for (int j = 0; j < kKeys; ++j) add_multiple(sums[j][c], factors[j / 4].of[j % 4], terms);
    }
  }
}

// Leaves each side's terms of dq in its rows, for the whole block to see.
__forceinline__ void share_query_terms(Shared& shared, int side, int down, int across) {
  constexpr int kOwnRows = kTileRows / kAcross;
  constexpr int kOwnQuads = kTileKeys / 8;
  Quad sums[kOwnRows][kColumns] = {};
#pragma unroll 8
  for (int step = 0; step < kOwnQuads; ++step) {
    const int quad = side * kOwnQuads + step;
    Quad factors[kOwnRows];
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      factors[i] = shared.sides[1].scores[(across + i * kAcross) * kScoreStep + quad];
    }
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        const Quad key = shared.sides[0].keys[key_at(quad, lane) * kStep + down + c * kDown];
#pragma unroll
        for (int i = 0; i < kOwnRows; ++i) add_multiple(sums[i][c], factors[i].of[lane], key);
      }
    }
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kOwnRows; ++i) {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      shared.sides[side].rows[(across + i * kAcross) * kStep + down + c * kDown] = sums[i][c];
    }
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_attention_gradients(const Parameters p) {
  extern __shared__ Quad memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int thread = threadIdx.x % kThreads;
  const int side = thread / (kThreads / 2);
  const int down = lane_down(thread) % kDown;
  const int across = lane_across(thread) + thread / 64 * 8 % kAcross;
  const int row = thread / kRowThreads;
  const auto fetched_quad = [&](int i) { return thread % kRowThreads + i * kRowThreads; };
  const Head head = head_of_block(p);

  // Only this thread reads or writes these quads of dq. The queries from `top` have terms to add.
  const auto add_to_dq = [&](Index top, bool has_terms, bool is_first) {
    if (top + row >= p.queries) return;
    Quad* dq = quads_of(head, kDq, top + row) + head.part * kKeyQuads;
    Quad sums[kFetches] = {};
#pragma unroll
    for (int i = 0; i < kFetches; ++i) {
      if (!is_first && fetched_quad(i) < kKeyQuads) sums[i] = dq[fetched_quad(i)];
    }
#pragma unroll
    for (int i = 0; i < kFetches; ++i) {
      for (const Side& terms : shared.sides) {
        if (has_terms) {
          add_multiple(sums[i], p.arguments.scalar<float>(0), terms.rows[row * kStep + fetched_quad(i)]);
        }
      }
      if (fetched_quad(i) < kKeyQuads) dq[fetched_quad(i)] = sums[i];
    }
  };
  wait_for_earlier_kernels();
  const Index start = head.part * kTileKeys;
  for (Index top = 0; top < min(first_top(p, start), p.queries); top += kTileRows) {
    add_to_dq(top, false, true);
  }

#pragma unroll 1
  for (Index first = start; first < p.keys; first += p.parts * kTileKeys) {
#pragma unroll 4
    for (int i = 0; i < kTileKeys * kQuads; i += kThreads) {
      const int key = (i + thread) / kQuads;
      const int quad = (i + thread) % kQuads;
      shared.sides[0].keys[key * kStep + quad] = head.quad<kK>(first + key, p.keys, quad);
      shared.sides[1].keys[key * kStep + quad] = head.quad<kV>(first + key, p.keys, quad);
    }
    Quad sums[kKeys][kColumns] = {};
    Index top = first_top(p, first);
#pragma unroll 1
    for (; top < p.queries; top += kTileRows) {
      const Index query = top + row;
      const bool exists = query < p.queries;
      Quad q[kFetches], dy[kFetches], y[kFetches];
#pragma unroll
      for (int i = 0; i < kFetches; ++i) {
        q[i] = head.scaled_query(query, fetched_quad(i));
        dy[i] = head.quad<kDy, ${packed_dy}>(query, p.queries, fetched_quad(i));
        y[i] = head.quad<kY, ${packed_y}>(query, p.queries, fetched_quad(i));
      }
      const float largest = exists ? head.at<float>(kStatistics, query, 0) : 0;
      const float log_total = exists ? head.at<float>(kStatistics, query, 1) : 0;
      // This comes so late in order to share its wait for memory with those loads.
      if (top > first_top(p, first)) add_to_dq(top - kTileRows, true, first == start);
      float expected = 0;
#pragma unroll
      for (int i = 0; i < kFetches; ++i) {
        shared.sides[0].rows[row * kStep + fetched_quad(i)] = q[i];
        shared.sides[1].rows[row * kStep + fetched_quad(i)] = dy[i];
        expected = add_dot(expected, y[i], dy[i]);
      }
      shared.expected[thread] = expected;
      __syncthreads();

      multiply_rows(shared.sides[side], down, across);
      __syncthreads();
      const Index seen = exists ? min(p.keys, query + p.diagonal + 1) : 0;
      weigh_products(shared, head, query, first, seen, largest, log_total);
      __syncthreads();
      add_key_terms(sums, shared.sides[side].scores, shared.sides[1 - side].rows, down, across);
      share_query_terms(shared, side, down, across);
    }
    if (top > first_top(p, first)) add_to_dq(top - kTileRows, true, first == start);

#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      const Index key = first + across + j * kAcross;
      if (key >= p.keys) continue;
      Quad* gradient = side == 0 ? quads_of(head, kDv, key) : quads_of(head, kDk, key);
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        const int quad = down + c * kDown;
        if (4 * quad < (side == 0 ? kValueWidth : kKeyWidth)) gradient[quad] = sums[j][c];
      }
    }
  }
}
