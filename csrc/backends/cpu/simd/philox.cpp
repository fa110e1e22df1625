#include <utility>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/wide.h"

namespace nk::cpu::NK_ISA {
namespace {

constexpr int kRounds = 10;
constexpr std::uint32_t kMultipliers[]{0xD2511F53, 0xCD9E8D57};
constexpr std::uint32_t kKeySteps[]{0x9E3779B9, 0xBB67AE85};

constexpr int kBlocks = sizeof(Wide) / sizeof(std::uint64_t);
// Independent vectors of blocks, which hide the latency of a round.
constexpr int kChains = 2;
static_assert(kChains * kBlocks <= kPhiloxBatch);

}  // namespace

// A word is the low half of a 64-bit lane, whose high half may hold anything. A round then needs
// no shuffle to bring the halves of its products back into place.
void philox(std::uint32_t* words, const ScalarBits* state, std::uint64_t first,
            std::int64_t count) {
  constexpr auto kLanes = std::make_index_sequence<kBlocks>();
  const auto broadcast = [](std::uint64_t value) { return Wide{} + value; };
  Wide keys[kRounds][2];
  for (std::uint32_t round = 0; round < kRounds; ++round) {
    for (int i = 0; i < 2; ++i) keys[round][i] = broadcast(state[i].bits + round * kKeySteps[i]);
  }
  Wide counter = broadcast((state[2].bits | state[3].bits << 32) + first);
  Wide lane{};
  for (int i = 0; i < kBlocks; ++i) lane[i] = i;
  counter += lane;
  const Wide upper[]{broadcast(state[4].bits), broadcast(state[5].bits)};

  for (; count > 0; count -= kChains * kBlocks) {
    Wide blocks[kChains][4];
#pragma GCC unroll 4
    for (auto& [a, b, c, d] : blocks) {
      a = counter;
      b = counter >> 32;
      c = upper[0];
      d = upper[1];
      counter += kBlocks;
    }
#pragma GCC unroll 10
    for (const auto& key : keys) {
#pragma GCC unroll 4
      for (auto& [a, b, c, d] : blocks) {
        const Wide from_a = multiply_halves(a, broadcast(kMultipliers[0]));
        const Wide from_c = multiply_halves(c, broadcast(kMultipliers[1]));
        a = from_c >> 32 ^ (std::exchange(b, from_c) ^ key[0]);
        c = from_a >> 32 ^ (std::exchange(d, from_a) ^ key[1]);
      }
    }
#pragma GCC unroll 4
    for (const auto& [a, b, c, d] : blocks) {
      const Wide front = (a & kLowHalf) | b << 32;
      const Wide back = (c & kLowHalf) | d << 32;
      store_to(words, interleave<0>(front, back, kLanes));
      store_to(words + 2 * kBlocks, interleave<kBlocks / 2>(front, back, kLanes));
      words += 4 * kBlocks;
    }
  }
}

}  // namespace nk::cpu::NK_ISA
