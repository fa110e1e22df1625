#pragma once

#include "backends/wgpu/plan/images/images.h"

// A data gradient in two steps, for strided layers and for those with too few input channels to
// fill a tile. A product, whose rows are the taps of all those channels, sums over the filters. A
// fold then adds up the taps that reach each place.

namespace nk::wgpu {

// Whether it applies, fits the adapter, and is likely to be the fastest way.
bool prefers_columns(const Plan& plan, const Convolution& convolution, const Views& operands);

void add_columns(Plan& plan, const Convolution& convolution, const Views& operands,
                 const Destination& destination);

}  // namespace nk::wgpu
