#include "backends/cpu/attention/routines.h"
#include "backends/cpu/gemm/microkernels.h"
#include "backends/cpu/gemm/pack.h"
#include "backends/cpu/simd/exponential.h"
#include "backends/cpu/simd/exports.h"

namespace nk::cpu::NK_ISA {
namespace {

// exp(x), for an x that is at most a little over 0. NaN goes through.
template <class T>
[[gnu::always_inline]] inline Vec<T> attention_weight(Vec<T> x) {
  constexpr T kLeast = by_type<T>(-85.0F, -706.0);
  return xsimd::select(x < kLeast, Vec<T>(0), math::exp(larger(Vec<T>(kLeast), x)));
}

// NaN is passed over, and reaches the total through its own weight.
template <class T>
T largest_score(const T* scores, std::int64_t count, T so_far) {
  Vec<T> even(so_far);
  Vec<T> odd = even;
  std::int64_t i = 0;
  for (; i + 2 * kLanes<T> <= count; i += 2 * kLanes<T>) {
    even = larger(Vec<T>::load_unaligned(scores + i), even);
    odd = larger(Vec<T>::load_unaligned(scores + i + kLanes<T>), odd);
  }
  if (i < count) even = larger(Vec<T>::load_unaligned(scores + i), even);
  return xsimd::reduce_max(larger(even, odd));
}

template <class T>
[[gnu::flatten]] void weigh_scores(const ScoreStrip<T>& given, const RunningSums<T>& running) {
  const ScoreStrip<T> strip = given;
  const RunningSums<T> sums = running;
  // A pass at a time over all the rows, so that none waits for its own maximum.
  T maxima[kStripQueries];
  for (std::int64_t row = 0; row < strip.rows; ++row)
    maxima[row] = largest_score(strip.scores[row], strip.columns, sums.maxima[row]);

  for (std::int64_t row = 0; row < strip.rows; ++row) {
    const Vec<T> maximum(maxima[row]);
    const Vec<T> shrink = attention_weight(sums.maxima[row] - maximum);
    for (T *x = sums.values[row], *end = x + sums.width; x < end; x += kLanes<T>)
      (Vec<T>::load_unaligned(x) * shrink).store_unaligned(x);
    Vec<T> total(0);
    for (T *x = strip.scores[row], *end = x + strip.columns; x < end; x += kLanes<T>) {
      const Vec<T> weight = attention_weight(Vec<T>::load_unaligned(x) - maximum);
      weight.store_unaligned(x);
      total += weight;
    }
    sums.maxima[row] = maxima[row];
    sums.totals[row] = sums.totals[row] * shrink.data[0] + xsimd::reduce_add(total);
  }
}

template <class T>
[[gnu::flatten]] void differentiate_scores(const ScoreStrip<T>& given, Rows<T> gradients,
                                           const QueryTerms<T>* terms) {
  const ScoreStrip<T> strip = given;
  for (std::int64_t row = 0; row < strip.rows; ++row) {
    const auto [maximum, log_total, expected] = terms[row];
    T* gradient = gradients[row];
    T* scores = strip.scores[row];
    for (std::int64_t i = 0; i < strip.columns; i += kLanes<T>) {
      const Vec<T> probability =
          attention_weight(Vec<T>::load_unaligned(scores + i) - maximum - log_total);
      probability.store_unaligned(scores + i);
      (probability * (Vec<T>::load_unaligned(gradient + i) - expected))
          .store_unaligned(gradient + i);
    }
  }
}

template <class T>
std::int64_t columns_above(const ScoreStrip<T>& strip, T threshold) {
  for (std::int64_t end = strip.columns; end > 0; end -= kLanes<T>) {
    Mask<T> is_below(true);
    for (std::int64_t row = 0; row < strip.rows; ++row) {
      const Vec<T> values = Vec<T>::load_unaligned(strip.scores[row] + end - kLanes<T>);
      is_below = is_below & (values <= threshold);
    }
    if (!xsimd::all(is_below)) return end;
  }
  return 0;
}

template <class T>
constexpr AttentionRoutines<T> kAttentionRoutinesFor{microkernels<T>, pack_rows<T>, weigh_scores<T>,
                                                     differentiate_scores<T>, columns_above<T>};

}  // namespace

constinit const AttentionRoutineSet kAttentionRoutines{kAttentionRoutinesFor<float>,
                                                       kAttentionRoutinesFor<double>};

}  // namespace nk::cpu::NK_ISA
