#pragma once

#include <functional>

#include "backends/gpu/plan.h"

// One sweep counts what each tile of the mask keeps, the counts are scanned, and one sweep reads
// the mask again and writes. So no tile waits for another.

namespace nk::gpu {

// Appends one launch of the back end's kernel. It either fills `counts`, which has one entry for
// each tile, or, if it `writes` the output, starts from them. A single tile has no counts.
using AddCompactSweep = std::function<void(const View* counts, bool writes)>;

void add_compact(Plan& plan, const View& mask, std::int64_t tile, const AddCompactSweep& add_sweep);

}  // namespace nk::gpu
