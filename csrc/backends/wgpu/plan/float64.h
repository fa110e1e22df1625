#pragma once

#include "core/operations/operation.h"

namespace nk::wgpu {

// Whether its shaders do arithmetic on float64, rather than only move, order or cast it.
bool computes_in_float64(const Operation& operation);

}  // namespace nk::wgpu
