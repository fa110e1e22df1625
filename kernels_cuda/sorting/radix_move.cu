// Moves each element of a part to its place by one byte of its key. The part is one tile, sorted by
// that digit into shared memory, so that neighbouring threads write to neighbouring places.
#include "sorting/digits.cuh"

using WrittenIndex = ${written_index};
constexpr int kHeld = ${held};
constexpr bool kGivesValues = ${gives_values};
constexpr bool kGivesIndices = ${gives_indices};
constexpr bool kHasOrigins = ${has_origins};

constexpr int kTile = kHeld * kThreads;
// Blocks that share a processor hide each other's barriers. This caps the registers.
constexpr int kResidentBlocks = kGivesIndices || sizeof(Key) == 8 ? 3 : 4;

enum { kValues, kIndices, kCounts, kOrigins, kInput };

struct Parameters {
  Arguments arguments;
  KeyParts keys;
  Index byte;
  Index first;
  Index count;
  Offsets<5> row_strides;

  template <class T>
  __forceinline__ T& at(int operand, Index row, uint32 place) const {
    const Index offset = row * row_strides.of[operand] + Index(place);
    return static_cast<T*>(arguments.operand(operand))[offset];
  }
};
static_assert(sizeof(Parameters) == kParameterBytes);

// The lanes that have the same digit. Votes take the same time whatever the digits are. Written in
// C++, this compiles to twice the instructions.
__forceinline__ uint32 lanes_with(uint32 digit) {
  uint32 peers = kWholeWarp;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
    uint32 agreeing;
    asm volatile(
        "{.reg .pred is_set;\n"
        "and.b32 %0, %1, %2;\n"
        "setp.ne.u32 is_set, %0, 0;\n"
        "vote.sync.ballot.b32 %0, is_set, 0xffffffff;\n"
        "@!is_set not.b32 %0, %0;}"
        : "=r"(agreeing)
        : "r"(digit), "r"(1 << bit));
    peers &= agreeing;
  }
  return peers;
}

// Evenly spaced slots, which consecutive numbers get, would otherwise share a few banks. It
// distributes over exclusive or.
__forceinline__ uint32 swizzled(uint32 slot) { return slot ^ (slot / 32 % 32); }

extern "C" __global__ void __launch_bounds__(kThreads, kResidentBlocks)
    nk_radix_move(const Parameters p) {
  // Each warp's count of each digit, and then the slot of its first.
  __shared__ uint32 counters[kWarps][kDigits];
  // From a slot of the tile to a place in the output.
  __shared__ uint32 jumps[kDigits];
  __shared__ Key staged[kTile];
  __shared__ uint32 staged_origins[kGivesIndices ? kTile : 1];

  wait_for_earlier_kernels();
  const uint32 thread = threadIdx.x;
  const uint32 lane = thread % 32;
  uint32* warp_counters = counters[thread / 32];
  const Part part = p.keys.own_part(p.arguments.operand(kInput));
  // Each thread also looks after one digit. This is where its first element goes.
  const uint32 counted = thread * uint32(p.keys.parts) + part.number;
  const uint32 earlier = counted == 0 ? 0 : p.at<const uint32>(kCounts, part.row, counted - 1);
  const uint32 first_place = earlier - uint32(p.first);

  // A warp takes consecutive elements, 32 at a time.
  const uint32 start = part.start + thread / 32 * 32 * kHeld + lane;
  const int32 left = int32(part.end - start);
  Key bits[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) bits[i] = 32 * i < left ? (part.elements + start)[32 * i] : 0;
#pragma unroll
  for (int i = 0; i < kDigits; i += 32) warp_counters[i + lane] = 0;
  __syncwarp();

  // The digit, and above it the number of the warp's earlier elements that have it.
  uint32 ranks[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    // What lies past the end takes the last slots.
    const uint32 digit = p.keys.digit(bits[i], p.byte) | (32 * i < left ? 0 : kDigits - 1);
    const uint32 peers = lanes_with(digit);
    const uint32 rank = warp_counters[digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if ((peers & (~1u << lane)) == 0) warp_counters[digit] = rank + 1;
    __syncwarp();
    ranks[i] = rank * kDigits + digit;
  }
  uint32 origins[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    origins[i] = start + 32 * i;
    if (kHasOrigins && 32 * i < left) {
      origins[i] = p.at<const uint32>(kOrigins, part.row, origins[i]);
    }
  }
  __syncthreads();

  uint32 total = 0;
#pragma unroll
  for (int warp = 0; warp < kWarps; ++warp) total += counters[warp][thread];
  uint32 first_slot = sum_before<kThreads>(total);
  jumps[thread] = first_place - first_slot;
#pragma unroll
  for (int warp = 0; warp < kWarps; ++warp) {
    const uint32 count = counters[warp][thread];
    counters[warp][thread] = first_slot;
    first_slot += count;
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    const uint32 slot = swizzled(warp_counters[ranks[i] % kDigits] + ranks[i] / kDigits);
    staged[slot] = bits[i];
    if constexpr (kGivesIndices) staged_origins[slot] = origins[i];
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    const uint32 slot = i * kThreads + thread;
    const uint32 stored = swizzled(i * kThreads) ^ swizzled(thread);
    const Key moved = staged[stored];
    const uint32 place = jumps[p.keys.digit(moved, p.byte)] + slot;
    if (slot < part.end - part.start && place < uint32(p.count)) {
      if constexpr (kGivesValues) p.at<Bits>(kValues, part.row, place) = Bits(moved);
      if constexpr (kGivesIndices) {
        p.at<WrittenIndex>(kIndices, part.row, place) = staged_origins[stored];
      }
    }
  }
}
