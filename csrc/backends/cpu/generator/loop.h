#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/generator/pass.h"

#ifdef _WIN32
#define NK_SYSTEM_V_CALL __attribute__((sysv_abi))
#else
#define NK_SYSTEM_V_CALL
#endif

namespace nk::cpu::x86 {

// Runs a pass over at least one row. `pointers` give each operand's first element, and move on by
// `row_bytes`. The `slots` are aligned, and `write_tail_mask` has prepared them.
// The code follows System V's calling convention, on Windows too.
using LoopFunction = void(NK_SYSTEM_V_CALL*)(std::byte** pointers, const std::int64_t* row_bytes,
                                             std::int64_t rows, std::int64_t columns,
                                             std::byte* slots);

struct LoopCode {
  // A LoopFunction, wherever they are placed.
  std::vector<std::uint8_t> bytes;
  // Where another one starts, which streams the outputs that may stream. Those must be aligned.
  std::size_t streaming_start = 0;
  std::int64_t slot_bytes = 0;
};

LoopCode write_loop(const Pass& pass, VectorSet set);

void write_tail_mask(std::byte* slots, std::int64_t columns, int lane_bytes, VectorSet set);

}  // namespace nk::cpu::x86
