// The blocks of a cluster run at the same time, and can store to each other's shared memory. More
// than one needs compute capability 9.0, and teams of at least as many members.
#include "library/barrier.cuh"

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
          inbox(round).barrier.initialize(1);
          inbox(round).barrier.arrive_and_expect(bytes);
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
      own.barrier.wait(0);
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
    Barrier barrier;
  };

  static __forceinline__ Inbox& inbox(int round) {
    __shared__ Inbox inboxes[kRounds];
    return inboxes[round];
  }
  static __forceinline__ uint32 address_in(int block, const void* shared) {
    uint32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(shared_address(shared)), "r"(block));
    return remote;
  }

  // Stores to that block's `place`, and counts the bytes on that block's `barrier`.
  static __forceinline__ void send(T value, int block, const T& place, const Barrier& barrier) {
    uint32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (int i = 0; i < sizeof(T) / 4; ++i) {
      asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                   ::"r"(address_in(block, &place) + 4 * i), "r"(words[i]),
                   "r"(address_in(block, &barrier)) : "memory");
    }
  }
};
