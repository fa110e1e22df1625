#pragma once

#include <cstddef>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/conv/transfer.h"

namespace nk::cpu {

// `scratch` holds schedule.scratch_bytes(), aligned to 64.
void correlate(const Schedule& schedule, const ConvolutionRoutines& routines,
               const Operands& operands, std::byte* scratch);

}  // namespace nk::cpu
