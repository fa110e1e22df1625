// A barrier that also counts bytes, from compute capability 9.0.
#include "library/prelude.cuh"

__forceinline__ uint32 shared_address(const void* pointer) {
  return uint32(__cvta_generic_to_shared(pointer));
}

// In shared memory. A phase ends when its arrivals, and the bytes that they announce, have come.
struct Barrier {
  uint64 state;

  // Other threads may use it after the block's next __syncthreads.
  __forceinline__ void initialize(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;"
                 :: "r"(shared_address(this)), "r"(arrivals) : "memory");
  }
  __forceinline__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __forceinline__ void arrive_and_expect(uint32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :: "r"(shared_address(this)), "r"(bytes) : "memory");
  }
  // For the end of the latest phase of this parity. The one before the first counts as ended.
  __forceinline__ void wait(uint32 parity) {
    uint32 has_ended;
    do {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
          "  selp.u32 %0, 1, 0, p; }"
          : "=r"(has_ended) : "r"(shared_address(this)), "r"(parity) : "memory");
    } while (!has_ended);
  }
};
