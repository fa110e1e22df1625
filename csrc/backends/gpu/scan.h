#pragma once

#include <functional>

#include "backends/gpu/plan.h"

// A team of threads holds a row in its registers, and so reads it once. A longer row is cut into
// parts: one sweep totals each, the totals are scanned, and one sweep reads the parts again and
// writes them.

namespace nk::gpu {

struct ScanTuning {
  // Of a block or workgroup.
  std::int64_t threads;
  // The values that each thread holds, and how many of them are neighbours in a contiguous row.
  std::int64_t held;
  std::int64_t run_length;
};

struct ScanLayout {
  // Whether a team's members are neighbours. If not, neighbours work on rows that lie side by side.
  bool along_rows;
  std::int64_t team;
  // Each thread holds this many runs of consecutive values.
  std::int64_t runs;
  std::int64_t run_length;

  std::int64_t parts(std::int64_t length) const {
    return ceil_div(length, team * runs * run_length);
  }
};

ScanLayout choose_scan_layout(const View& output, const ScanTuning& tuning);

// Appends one launch of the back end's kernel. With `totals`, which are (rows, parts), it either
// fills them or, if it `writes` the output, starts from them.
using AddSweep = std::function<void(const View* totals, bool writes)>;

void add_scan(Plan& plan, const Scan& scan, const View& output, const ScanLayout& layout,
              const AddSweep& add_sweep);

}  // namespace nk::gpu
