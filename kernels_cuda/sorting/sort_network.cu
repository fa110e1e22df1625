// Sorts rows that fit in shared memory, each padded to a power of two, by a bitonic network. In a
// round, each thread takes the entries whose slots differ in kHeldBits neighbouring bits, its
// window, and makes the comparisons along those bits in its registers.
#include "sorting/entry.cuh"
#include "sorting/record.cuh"

constexpr int kRank = ${rank};
constexpr int kHeldBits = ${held_bits};
constexpr bool kKeysOnly = ${keys_only};
constexpr bool kGivesValues = ${gives_values};
constexpr bool kGivesIndices = ${gives_indices};
constexpr bool kHasCandidates = ${has_candidates};

constexpr int kThreadBits = 8;
constexpr int kHeld = 1 << kHeldBits;
static_assert(kThreads == 1 << kThreadBits);

enum { kValues, kIndices, kInput, kPositions, kRecords };

struct Parameters {
  Arguments arguments;
  Order order;
  Index row_count;
  Index length;
  Index row_bits;
  Index side_by_side;
  Index first;
  Index count;
  Index record_words;
  Offsets<3> strides;
  Axes<kRank, 3> rows;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// An untied key is held as if its high half were the key and its low half the position.
__forceinline__ Entry entry_of(const Order& order, Key key, uint32 position) {
  if constexpr (!kKeysOnly) return Entry::of(key, position);
  const Key untied = order.untied(key, position);
  return Entry::of(untied / kTies, uint32(untied % kTies));
}

__forceinline__ Key key_in(const Order& order, const Entry& entry) {
  return kKeysOnly ? order.tied(entry.key() * kTies + entry.position()) : entry.key();
}

// A gap after every kHeld slots spreads each window over the banks, and keeps it evenly spaced.
__forceinline__ int spaced(uint32 slot) { return slot + (slot >> kHeldBits); }

// Orders each pair of entries whose numbers differ by the bits of `mask`.
__forceinline__ void compare(Entry (&held)[kHeld], int mask) {
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    if (i < (i ^ mask)) {
      const Entry a = held[i];
      const Entry b = held[i ^ mask];
      const bool swaps = b < a;
#pragma unroll
      for (int word = 0; word < kEntryWords; ++word) {
        held[i].words[word] = swaps ? b.words[word] : a.words[word];
        held[i ^ mask].words[word] = swaps ? a.words[word] : b.words[word];
      }
    }
  }
}

// Sorts runs of up to kHeld entries.
__forceinline__ void sort_held(Entry (&held)[kHeld], int row_bits) {
#pragma unroll
  for (int run_bits = 1; run_bits <= kHeldBits; ++run_bits) {
    if (run_bits <= row_bits) {
      compare(held, (1 << run_bits) - 1);
#pragma unroll
      for (int bit = run_bits - 2; bit >= 0; --bit) compare(held, 1 << bit);
    }
  }
}

__forceinline__ void sort_tile(Entry* tile, int row_bits) {
#pragma unroll 1
  for (int run_bits = kHeldBits; run_bits <= max(row_bits, kHeldBits); ++run_bits) {
#pragma unroll 1
    for (int top = run_bits; top > 0;) {
      const int window = min((top - 1) / kHeldBits * kHeldBits, kThreadBits);
      const uint32 below = threadIdx.x & ((1 << window) - 1);
      const uint32 base = (threadIdx.x - below) << kHeldBits | below;
      Entry* first = tile + spaced(base);
      int step = spaced(1 << window);
      Entry held[kHeld];
#pragma unroll
      for (int i = 0; i < kHeld; ++i) held[i] = first[i * step];
      if (run_bits == kHeldBits) {
        sort_held(held, row_bits);
      } else {
#pragma unroll
        for (int bit = kHeldBits - 1; bit >= 0; --bit) {
          if (window + bit < top) compare(held, 1 << bit);
        }
      }
      // Every other finished run is stored backwards, so that each pair of them is bitonic.
      if (window == 0 && run_bits < row_bits) {
        if (base >> run_bits & 1) {
          first = tile + spaced(base ^ ((1 << run_bits) - 1));
          step = -1;
        }
        __syncthreads();
      }
#pragma unroll
      for (int i = 0; i < kHeld; ++i) first[i * step] = held[i];
      __syncthreads();
      top = window;
    }
  }
}

// One of the slots that a thread loads and stores.
struct Cell {
  Index row;
  uint32 at;
  int slot;
};

__forceinline__ Cell cell(const Parameters& p, int i) {
  const int row_bits = p.row_bits;
  const int rows_bits = kThreadBits + kHeldBits - row_bits;
  const uint32 number = i * kThreads + threadIdx.x;
  const uint32 row = number >> (p.side_by_side ? 0 : row_bits) & ((1 << rows_bits) - 1);
  const uint32 at = number >> (p.side_by_side ? rows_bits : 0) & ((1 << row_bits) - 1);
  return {(Index(blockIdx.x) << rows_bits) + Index(row), at, spaced(row << row_bits | at)};
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_sort_network(const Parameters p) {
  __shared__ Entry tile[(kHeld + 1) * kThreads];
  wait_for_earlier_kernels();
  const auto read = [&](Index row, uint32 position) {
    const Index offset = p.rows.locate(row).of[kInput] + Index(position) * p.strides.of[kInput];
    return static_cast<const Bits*>(p.arguments.operand(kInput))[offset];
  };
  const auto record = [&](Index row) {
    const auto* words = static_cast<const uint32*>(p.arguments.operand(kRecords));
    return reinterpret_cast<const Record*>(words + row * p.record_words);
  };

  // Padding reads the row's first element, since a branch would keep loads from overlapping.
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    const Cell own = cell(p, i);
    const Index row = min(own.row, p.row_count - 1);
    const bool is_real = own.at < (kHasCandidates ? record(row)->collected : uint32(p.length));
    uint32 position = is_real ? own.at : 0;
    if constexpr (kHasCandidates) {
      const auto* positions = static_cast<const uint32*>(p.arguments.operand(kPositions));
      position = positions[(row << p.row_bits) + position];
    }
    const Entry entry = entry_of(p.order, p.order.key_of(read(row, position)), position);
    tile[own.slot] = is_real ? entry : Entry::of(kLargestKey, ~0u);
  }
  __syncthreads();
  sort_tile(tile, p.row_bits);

#pragma unroll 4
  for (int i = 0; i < kHeld; ++i) {
    const Cell own = cell(p, i);
    if (own.row >= p.row_count) continue;
    const uint32 place = own.at + (kHasCandidates ? record(own.row)->skipped : 0) - uint32(p.first);
    if (place >= uint32(p.count)) continue;
    const Entry entry = tile[own.slot];
    const Offsets<3> origin = p.rows.locate(own.row);
    const auto offset = [&](int operand) {
      return origin.of[operand] + Index(place) * p.strides.of[operand];
    };
    if constexpr (kGivesValues) {
      const Key key = key_in(p.order, entry);
      static_cast<Bits*>(p.arguments.operand(kValues))[offset(kValues)] =
          p.order.is_shared(key) ? read(own.row, entry.position()) : p.order.bits_of(key);
    }
    if constexpr (kGivesIndices) {
      static_cast<int64*>(p.arguments.operand(kIndices))[offset(kIndices)] = entry.position();
    }
  }
}
