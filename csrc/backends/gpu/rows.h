#pragma once

#include "backends/gpu/plan.h"
#include "core/operations/row_stages.h"

namespace nk::gpu {

// A team of threads holds each row in its registers, so that memory is read once. A member holds
// `packs` packs of `lanes` neighbouring elements, and the members take turns along the row.
struct RowPlan {
  // A back end's tuned constants.
  struct Tuning {
    std::int64_t most_lanes;
    // The elements that a thread holds of a short row, if the program is short too.
    std::int64_t usual_share;
    // The most threads of a team for that share, and the most that it may have at all.
    std::int64_t usual_threads;
    std::int64_t most_threads;
  };

  RowPlan(const Rows& rows, const Views& operands, const Tuning& tuning);

  // Whether the value is an input that is loaded before the first stage. The others are shared
  // between many rows, and so come from the cache in each stage that needs them.
  bool is_loaded_first(int value) const { return loads_first_[value]; }

  RowStages cut;
  std::int64_t row_count;
  std::int64_t length;
  bool has_short_program = false;
  std::int64_t lanes = 1;
  std::int64_t packs = 1;
  // A power of two.
  std::int64_t team = 1;
  // The most 32-bit registers that a thread's share of the row takes at once.
  std::int64_t registers = 0;

 private:
  // The same, for one element.
  std::int64_t most_words() const;

  std::vector<bool> loads_first_;
};

}  // namespace nk::gpu
