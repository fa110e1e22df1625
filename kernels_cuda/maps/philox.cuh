// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
#include "access/parameters.cuh"

struct PhiloxBlock {
  uint32 a, b, c, d;

  // Selects, since indexing by a run-time value would put the block in memory.
  __forceinline__ uint32 word(int i) const { return i < 2 ? (i == 0 ? a : b) : (i == 2 ? c : d); }
};

// Block `number` of the stream whose key and counter are the launch's first six scalars.
__forceinline__ PhiloxBlock philox(const Arguments& arguments, uint64 number) {
  const auto state = [&](int slot) { return arguments.scalar<uint32>(slot); };
  const uint64 low = (uint64(state(3)) << 32 | state(2)) + number;
  PhiloxBlock x{uint32(low), uint32(low >> 32), state(4), state(5)};
#pragma unroll
  for (uint32 round = 0; round < 10; ++round) {
    // The compiler joins each pair of halves into one product, and better than it splits a uint64.
    x = {__umulhi(x.c, 0xCD9E8D57u) ^ x.b ^ (state(0) + round * 0x9E3779B9u), x.c * 0xCD9E8D57u,
         __umulhi(x.a, 0xD2511F53u) ^ x.d ^ (state(1) + round * 0xBB67AE85u), x.a * 0xD2511F53u};
  }
  return x;
}
