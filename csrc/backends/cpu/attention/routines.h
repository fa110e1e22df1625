#pragma once

#include <cstdint>

#include "backends/cpu/gemm/group.h"
#include "backends/cpu/gemm/matrix.h"

// All that attention knows of an instruction set. T is the compute dtype. A weight that would be
// subnormal is 0 instead, since some processors take a hundred times as long over those.
namespace nk::cpu {

// The most queries whose scores are computed, weighed and used before the next ones', so that they
// stay in the L1 cache.
inline constexpr std::int64_t kStripQueries = 2 * kTileRows;

// Some queries' scores for a block of keys. `columns` is whole vectors.
template <class T>
struct ScoreStrip {
  Rows<T> scores;
  std::int64_t rows;
  std::int64_t columns;
};

// For each query, the largest score so far, the sum of the weights exp(score - largest), and the
// sum of the values times those weights. `width` is whole vectors.
template <class T>
struct RunningSums {
  T* maxima;
  T* totals;
  Rows<T> values;
  std::int64_t width;

  RunningSums from(std::int64_t row) const {
    return {maxima + row, totals + row, values.from(row, 0), width};
  }
};

// For each query, the kind's two statistics, and the sum of y * dy.
template <class T>
struct QueryTerms {
  T maximum;
  T log_total;
  T expected;
};

template <class T>
struct AttentionRoutines {
  const Microkernels<T>& (*products)();
  void (*pack)(Rows<T> to, Matrix<const T> from, std::int64_t rows, std::int64_t columns);
  // Turns the scores into weights and adds them to the totals, once the sums have been rescaled to
  // the new maxima.
  void (*weigh)(const ScoreStrip<T>& strip, const RunningSums<T>& sums);
  // Turns the scores into probabilities, and the gradients at those into gradients at the scores.
  void (*differentiate)(const ScoreStrip<T>& strip, Rows<T> gradients, const QueryTerms<T>* terms);
  // How many columns, in whole vectors, remain once those at the end that hold nothing but values
  // up to `threshold` are dropped.
  std::int64_t (*columns_above)(const ScoreStrip<T>& strip, T threshold);
};

struct AttentionRoutineSet {
  AttentionRoutines<float> for_float;
  AttentionRoutines<double> for_double;
};

}  // namespace nk::cpu
