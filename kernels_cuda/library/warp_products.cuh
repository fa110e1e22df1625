// A warp's products of 16-bit matrices on the tensor cores, from compute capability 8.0.
#include "library/prelude.cuh"

// Eight elements.
struct alignas(16) Octet {
  uint32 pairs[4];
};

// A lane's share of four 8 x 8 matrices: of each, columns 2 * (lane % 4) and the next, in row
// lane / 4. A 16 x 16 left factor is its left half and then its right, each from the top.
struct Fragment {
  uint32 pairs[4];
};

// Lanes 8 * i to 8 * i + 7 give the rows of matrix i, in shared memory.
template <bool kTransposes>
__forceinline__ Fragment load_fragment(const Octet* row) {
  const auto address = uint32(__cvta_generic_to_shared(row));
  Fragment f;
  if constexpr (kTransposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.pairs[0]), "=r"(f.pairs[1]), "=r"(f.pairs[2]), "=r"(f.pairs[3]) : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.pairs[0]), "=r"(f.pairs[1]), "=r"(f.pairs[2]), "=r"(f.pairs[3]) : "r"(address));
  }
  return f;
}

// sums += a @ b, for 16 x 8 sums. Matrices 2 * half and the next of `b` hold its columns as rows.
__forceinline__ void add_product(float (&sums)[4], const Fragment& a, const Fragment& b, int half) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.${format}.${format}.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]),
        "r"(b.pairs[2 * half]), "r"(b.pairs[2 * half + 1]));
}

__forceinline__ uint32 narrowed_pair(float first, float second) {
  uint32 pair;
  asm("cvt.rn.${format}x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// From global to shared memory. It stores zeros if the source does not exist.
__forceinline__ void start_octet_copy(Octet* destination, const void* source, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :: "r"(uint32(__cvta_generic_to_shared(destination))),
                  "l"(__cvta_generic_to_global(source)), "r"(exists ? 16 : 0) : "memory");
}

// Waits for the whole block's copies.
__forceinline__ void await_octet_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}
