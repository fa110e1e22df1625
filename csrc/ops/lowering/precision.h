#pragma once

#include "core/device.h"
#include "core/operations/operation.h"

namespace nk {

// Says whether this thread may have float64 work computed in float32, on an adapter that lacks
// float64. Gives the setting that it replaces.
bool allow_float32(bool allowed);

// Whether the device is such an adapter, and this thread may. Whatever is lowered otherwise because
// of it must still compute in float64, so that `check_precision` can tell.
bool narrows_float64(Device device);

// Throws UnsupportedError if the device would do so, and may not. It is asked as an operation is
// launched, queued or recorded, so a graph that has been recorded needs no leave to run.
void check_precision(Device device, const Operation& operation);

}  // namespace nk
