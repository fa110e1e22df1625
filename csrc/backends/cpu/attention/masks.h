#pragma once

#include <array>
#include <limits>
#include <optional>

#include "backends/cpu/attention/blocks.h"

namespace nk::cpu {

// What hides an attention's scores: the diagonal, and the mask arrays.
struct MaskPlan {
  // Strips of scores have this `step`, and at most `most_keys` columns.
  MaskPlan(const Operation& operation, std::int64_t step, std::int64_t most_keys);

  std::int64_t queries;
  std::int64_t diagonal;
  std::size_t first_input;
  std::vector<Operand> arrays;
  // Applies the arrays to scores, in place.
  TileProgram program;
};

// The same for one task.
template <class T>
class ScoreMasks {
 public:
  static constexpr T kHidden = -std::numeric_limits<T>::infinity();

  ScoreMasks(const MaskPlan& plan, const BlockProducts<T>& products, const Arguments& arguments,
             std::int64_t batch)
      : plan_(plan), products_(products) {
    for (std::size_t i = 0; i < plan.arrays.size(); ++i)
      arrays_.emplace_back(plan.arrays[i], arguments.inputs[plan.first_input + i], batch);
    if (!arrays_.empty()) runner_.emplace(plan.program, arguments.scalars);
  }

  // Those of the keys that the diagonal leaves to any of the rows.
  Range within_diagonal(Range rows, Range keys) const {
    const std::int64_t last = rows.first % plan_.queries + rows.count - 1;
    return {keys.first, seen_by(std::min(last, plan_.queries - 1), keys)};
  }

  // A quick test of whether `trimmed` could drop anything: it looks at one element.
  bool hides_corner(Range rows, Range keys) {
    constexpr T kFarBelow = -1000;
    if (arrays_.empty() || keys.count == 0) return false;
    T offset = 0;
    apply_arrays({&offset}, {rows.end() - 1, 1}, {keys.end() - 1, 1});
    return offset <= kFarBelow;
  }

  // Drops the keys at the end for which the arrays would turn a score of 0 into `threshold` or
  // less. Overwrites the scores.
  Range trimmed(Rows<T> scores, Range rows, Range keys, T threshold) {
    for (std::int64_t row = 0; row < rows.count; ++row) std::fill_n(scores[row], keys.count, T(0));
    const ScoreStrip<T> offsets = apply(scores, rows, keys);
    return {keys.first, std::min(keys.count, products_.routines.columns_above(offsets, threshold))};
  }

  // Also hides the rest of each row's last vector.
  ScoreStrip<T> apply(Rows<T> scores, Range rows, Range keys) {
    if (!arrays_.empty()) apply_arrays(scores, rows, keys);
    const std::int64_t columns = round_up(keys.count, products_.lanes());
    std::int64_t query = rows.first % plan_.queries;
    for (std::int64_t row = 0; row < rows.count; ++row) {
      std::fill(scores[row] + seen_by(query, keys), scores[row] + columns, kHidden);
      if (++query == plan_.queries) query = 0;
    }
    return {scores, rows.count, columns};
  }

 private:
  std::int64_t seen_by(std::int64_t query, Range keys) const {
    return std::clamp<std::int64_t>(query + plan_.diagonal + 1 - keys.first, 0, keys.count);
  }

  void apply_arrays(Rows<T> scores, Range rows, Range keys) {
    arrays_[0].for_each_run(rows, [&](Range run) {
      auto* first = reinterpret_cast<std::byte*>(scores[run.first - rows.first]);
      const std::array addresses{first, first, arrays_[0].at(run.first, keys.first),
                                 arrays_.back().at(run.first, keys.first)};
      runner_->run(addresses.data(), run.count, keys.count);
    });
  }

  const MaskPlan& plan_;
  const BlockProducts<T>& products_;
  SmallVector<GroupMatrix, 2> arrays_;
  std::optional<TileRunner> runner_;
};

}  // namespace nk::cpu
