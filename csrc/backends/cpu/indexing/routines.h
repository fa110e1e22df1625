#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/kernel_set.h"

// The indexing loops that are compiled for each instruction set. They check the very values that
// they use, so another thread's writes to a mask or to positions cannot lead them out of bounds.
namespace nk::cpu {

// Position number i becomes the offset `place * stride + (i & ramp_mask) * ramp`. Its place is the
// position, plus `wrap` if that is negative, and must lie in [0, extent).
struct Addressing {
  std::int64_t extent;
  std::int64_t wrap;
  std::int64_t stride = 1;
  std::int64_t ramp = 0;
  std::int64_t ramp_mask = -1;
};

// Returns whether all the positions, which lie `step` elements apart, are in range.
using ResolveFunction = bool (*)(std::int64_t* offsets, const std::byte* positions,
                                 std::int64_t step, std::int64_t count,
                                 const Addressing& addressing);

// Adjacent elements, of which a mask chooses some.
struct MaskedRun {
  const std::uint8_t* mask;
  const std::byte* values;
  std::int64_t count;
  // The position of the first.
  std::int64_t first;
};

// Returns how many elements it kept. It may write to all of the `room`, and drops what exceeds it.
using CompressFunction = std::int64_t (*)(std::byte* output, std::int64_t room,
                                          const MaskedRun& run);

inline constexpr std::int64_t kShuffleBytes = 16;

// Each step reads and writes kShuffleBytes, and moves on by as many bytes or fewer.
struct ByteShuffle {
  // For each byte written, which of those read it is.
  std::array<std::uint8_t, kShuffleBytes> pattern;
  std::int64_t to_step;
  std::int64_t from_step;
};

struct IndexingRoutines {
  ResolveFunction (*find_resolve)(DType positions);
  CompressFunction (*find_compress)(DType values);
  // Keeps int64 positions, and reads no values.
  CompressFunction compress_positions;
  std::int64_t (*count_true)(const std::uint8_t* mask, std::int64_t count);
  // The position of the first byte whose truth is `wanted`, or `count`.
  std::int64_t (*find_first)(const std::uint8_t* mask, std::int64_t count, bool wanted);
  // Null in a set that has no such instruction.
  void (*shuffle_bytes)(std::byte* to, const std::byte* from, std::int64_t steps,
                        const ByteShuffle& shuffle);
};

}  // namespace nk::cpu
