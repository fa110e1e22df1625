// What the kernels that count digits share. Each block takes one part of a row.
#include "sorting/order.cuh"
#include "teams/block_sums.cuh"

constexpr int kDigits = 256;
constexpr int kWarps = kThreads / 32;
constexpr uint32 kWholeWarp = 0xffffffff;
static_assert(kThreads == kDigits);

struct Part {
  Index row;
  uint32 number;
  const Bits* elements;
  uint32 start;
  uint32 end;

  // Calls `visit(bits, position)` for each element, in no order, with many loads in flight.
  template <class Visit>
  __forceinline__ void for_each(Visit visit) const {
    constexpr int kLoads = 16;
    uint32 tile = start;
#pragma unroll 1
    for (; tile + kLoads * kThreads <= end; tile += kLoads * kThreads) {
      const Bits* own = elements + tile + threadIdx.x;
      Key bits[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) bits[i] = own[i * kThreads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) visit(bits[i], tile + threadIdx.x + i * kThreads);
    }
#pragma unroll 4
    for (uint32 at = tile + threadIdx.x; at < end; at += kThreads) visit(Key(elements[at]), at);
  }
};

struct KeyParts {
  Order order;
  Index row_stride;
  Index length;
  Index parts;
  Index part_length;

  __forceinline__ Part own_part(const void* input) const {
    const uint32 row = blockIdx.x / uint32(parts);
    const uint32 number = blockIdx.x - row * uint32(parts);
    const uint32 start = number * uint32(part_length);
    return {Index(row), number, static_cast<const Bits*>(input) + Index(row) * row_stride, start,
            min(start + uint32(part_length), uint32(length))};
  }

  __forceinline__ uint32 digit(Key bits, int byte) const {
    const Key key = order.key_of(bits);
    const uint32 word = sizeof(Key) == 8 && byte >= 4 ? uint64(key) >> 32 : key;
    // Takes that byte of the word, and zeros for the other three.
    return __byte_perm(word, 0, 0x4440 + byte % 4);
  }
};

// For shared memory. Neighbouring threads add to different copies of a count, in different banks.
template <int kBins>
struct Histogram {
  static constexpr int kCopies = ${counters} / kBins;

  uint32 counters[kBins * kCopies];

  __forceinline__ void clear() {
#pragma unroll
    for (int i = 0; i < kBins * kCopies; i += kThreads) counters[i + threadIdx.x] = 0;
  }
  __forceinline__ void add(uint32 bin) {
    atomicAdd(&counters[bin * kCopies + threadIdx.x % kCopies], 1u);
  }
  // Neighbours start at different copies, again for the banks.
  __forceinline__ uint32 total(uint32 bin) const {
    uint32 sum = 0;
#pragma unroll
    for (int i = 0; i < kCopies; ++i) {
      sum += counters[bin * kCopies + (i + bin * kCopies / 32) % kCopies];
    }
    return sum;
  }
};
