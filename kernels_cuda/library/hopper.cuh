// Hopper's asynchronous copies and matrix instructions, which need sm_90a.
#include "library/barrier.cuh"

// From global to shared memory. The bytes count towards `barrier` as they arrive.
__forceinline__ void start_copy(void* destination, const void* source, uint32 bytes, Barrier& barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               :: "r"(shared_address(destination)), "l"(__cvta_generic_to_global(source)), "r"(bytes), "r"(shared_address(&barrier)) : "memory");
}

// Four warps, which multiply and trade registers together.
constexpr int kGroupThreads = 128;

template <int kCount>
__forceinline__ void shrink_registers_to() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}
template <int kCount>
__forceinline__ void grow_registers_to() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

// A float16 operand in shared memory, made of blocks of 8 lines by 16 bytes, with no swizzle.
struct SharedMatrix {
  uint64 descriptor;

  // The strides are those between blocks, in bytes.
  static __forceinline__ SharedMatrix at(const void* first, uint64 depth_stride, uint64 line_stride) {
    return {(shared_address(first) & 0x3ffff) / 16 | depth_stride / 16 << 16 | line_stride / 16 << 32};
  }
  __forceinline__ SharedMatrix moved(uint32 bytes) const { return {descriptor + bytes / 16}; }
};

// A thread's share of a group's 64 x 128 sums.
struct Accumulator {
  static constexpr int kDepth = 16;

  float32 sums[64];

  // Starts sums = a @ b, plus the old sums if they are kept. Its additions round towards zero.
  __forceinline__ void start_product(SharedMatrix a, SharedMatrix b, bool keeps_sums) {
#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %66, 0;"
        "  wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
        "  %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
        "  %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31,"
        "  %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47,"
        "  %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
        "  }, %64, %65, p, 1, 1, 0, 0; }"
        : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)
        : "l"(a.descriptor), "l"(b.descriptor), "r"(int(keeps_sums)));
#undef SIXTEEN
#undef FOUR
  }

  // Keeps the compiler from moving any use of the sums across this point.
  __forceinline__ void pin() {
#pragma unroll
    for (float32& sum : sums) asm volatile("" : "+f"(sum)::"memory");
  }
};

// Products start after this, once other instructions have used their sums.
__forceinline__ void fence_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
// Makes a batch of the products started since the last one.
__forceinline__ void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
// Waits for all but the latest kPending batches.
template <int kPending>
__forceinline__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}
