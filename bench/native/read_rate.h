#pragma once

#include <cstdint>

namespace nk::bench {

// The bytes per second at which this many threads read a buffer of this size. It runs none of
// numkern's kernels or threads, so a slow reduction cannot lower its own ceiling.
double measure_read_rate(std::int64_t bytes, int threads);

}  // namespace nk::bench
