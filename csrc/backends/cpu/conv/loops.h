#pragma once

#include <cstddef>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/conv/transfer.h"

namespace nk::cpu {

// `scratch` holds schedule.scratch_bytes(), aligned to 64. `kept_panels` is null, or what
// keep_panels made for this schedule.
void correlate(const Schedule& schedule, const ConvolutionRoutines& routines,
               const Operands& operands, std::byte* scratch, const std::byte* kept_panels);

// Makes all the panels of a right operand that will not change.
void keep_panels(const Schedule& schedule, const ConvolutionRoutines& routines, std::byte* right,
                 std::byte* scratch, std::byte* kept_panels);

}  // namespace nk::cpu
