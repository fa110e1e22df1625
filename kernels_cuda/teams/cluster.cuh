// The blocks of a cluster run at the same time, and can store to each other's shared memory. More
// than one needs compute capability 9.0, and teams of at least as many members.
#include "library/prelude.cuh"

// As a Team, made of the teams that have one number in each of kBlocks blocks. They combine values
// of type T, once in each of kRounds rounds.
template <int kBlocks, class Team, int kMostTeams, class T, int kRounds>
struct Cluster {
  static __forceinline__ int number() { return blockIdx.x / kBlocks; }
  static __forceinline__ int rank() { return blockIdx.x % kBlocks; }

  // Every thread calls this first, well before the first round.
  static __forceinline__ void open() {
    if constexpr (kBlocks > 1) {
      if (threadIdx.x == 0 && threadIdx.y == 0) {
        const uint32 bytes = kBlocks * Team::teams_per_block() * sizeof(T);
#pragma unroll
        for (int round = 0; round < kRounds; ++round) {
          const uint32 barrier = address(&inbox(round).barrier);
          asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
          asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                       ::"r"(barrier), "r"(bytes) : "memory");
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
      }
      asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    }
  }

  template <class Combine>
  static __forceinline__ T combine(int round, T value, Combine both) {
    value = Team::combine(value, both);
    if constexpr (kBlocks > 1) {
      if (round == 0) asm volatile("barrier.cluster.wait;" ::: "memory");
      Inbox& own = inbox(round);
      const int team = Team::number_in_block();
      if (Team::member() < kBlocks) {
        send(value, Team::member(), own.values[rank()][team], own.barrier);
      }
      wait(own.barrier);
      value = own.values[0][team];
#pragma unroll
      for (int block = 1; block < kBlocks; ++block) value = both(value, own.values[block][team]);
    }
    return value;
  }

 private:
  struct Inbox {
    T values[kBlocks][kMostTeams];
    // Counts the bytes that have arrived. A barrier of the cluster would flush all earlier stores.
    uint64 barrier;
  };

  static __forceinline__ Inbox& inbox(int round) {
    __shared__ Inbox inboxes[kRounds];
    return inboxes[round];
  }
  static __forceinline__ uint32 address(const void* shared) {
    return __cvta_generic_to_shared(shared);
  }
  static __forceinline__ uint32 address_in(int block, const void* shared) {
    uint32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address(shared)), "r"(block));
    return remote;
  }

  // Stores to that block's `place`, and counts the bytes on that block's `barrier`.
  static __forceinline__ void send(T value, int block, const T& place, const uint64& barrier) {
    uint32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (int i = 0; i < sizeof(T) / 4; ++i) {
      asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                   ::"r"(address_in(block, &place) + 4 * i), "r"(words[i]),
                   "r"(address_in(block, &barrier)) : "memory");
    }
  }
  static __forceinline__ void wait(const uint64& barrier) {
    for (uint32 is_complete = 0; is_complete == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
          : "=r"(is_complete)
          : "r"(address(&barrier))
          : "memory");
    }
  }
};
