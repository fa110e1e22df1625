// Each window's maximum or average; or, for an integer result, the maximum's row-major place in it.
#include "images/pool.cuh"
#include "teams/team.cuh"

using Result = ${result};
// The threads that share one window.
constexpr int kTeam = ${team};
constexpr bool kGivesPlace = !kSame<Result, Element>;
enum { kResult, kImage };

// What is known of some of a window's elements: at first, of none.
struct Partial {
  Sum value = kMode == Mode::max ? lowest<Sum>() : Sum(0);
  Index place = highest<Index>() / 2;

  __forceinline__ void include(Sum other, Index other_place) {
    if constexpr (kMode != Mode::max) {
      value += other;
    } else {
      const bool wins_tie = kGivesPlace && other == value && other_place < place;
      const bool is_last_nan =
          other != other && (!kGivesPlace || value == value || other_place > place);
      const bool wins = other > value || wins_tie || is_last_nan;
      value = wins ? other : value;
      place = wins ? other_place : place;
    }
  }
};
using Partials = Partial[kStrip][kLanes];

// Each row of the image is read and folded once, and then serves all the windows that hold it.
__forceinline__ void fold_strip(const Parameters& p, const Origin& origin, Partials& partials) {
  constexpr int kImageRows = (kStrip - 1) * kRowStride + kHeight;
  const Index top = p.rows.start(origin.of[kRow]);
  const Index left = p.columns.start(origin.of[kColumn]);
#pragma unroll
  for (int i = 0; i < kImageRows; ++i) {
    Partial line[kLanes];
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      // The padding reads the nearest element, so that no load waits behind a branch.
      const Index row = min(max(top + i, Index(0)), p.rows.extent - 1);
      const Index column = min(max(left + j, Index(0)), p.columns.extent - 1);
      const Pack<Element, kLanes> pack = p.at<Element>(kImage, origin, row, column);
      // That element is in the window anyway, so it cannot change a maximum.
      const bool counts =
          (kMode == Mode::max && !kGivesPlace) || (row == top + i && column == left + j);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        line[lane].include(counts ? cast<Sum>(pack.get(lane)) : Partial().value,
                           counts ? j : Partial().place);
      }
    }
#pragma unroll
    for (int window = 0; window < kStrip; ++window) {
      const int tap = i - window * kRowStride;
      if (tap < 0 || tap >= kHeight) continue;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        partials[window][lane].include(line[lane].value, line[lane].place + tap * kWidth);
      }
    }
  }
}

__forceinline__ void fold_window(const Parameters& p, const Origin& origin, Partials& partials) {
  const Index top = p.rows.start(origin.of[kRow]);
  const Index left = p.columns.start(origin.of[kColumn]);
  const Index first_row = max(top, Index(0));
  const Index first_column = max(left, Index(0));
  const Index width = min(left + p.columns.size, p.columns.extent) - first_column;
  const Index area = (min(top + p.rows.size, p.rows.extent) - first_row) * width;
#pragma unroll 4
  for (Index i = threadIdx.x % kTeam; i < area; i += kTeam) {
    const Index row = first_row + i / width;
    const Index column = first_column + i % width;
    const Pack<Element, kLanes> pack = p.at<Element>(kImage, origin, row, column);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      partials[0][lane].include(cast<Sum>(pack.get(lane)),
                                (row - top) * p.columns.size + column - left);
    }
  }
  // kLanes is 1 wherever kTeam is more.
  Partial& mine = partials[0][0];
#pragma unroll
  for (int distance = 1; distance < kTeam; distance *= 2) {
    const Partial theirs = shuffle_xor(mine, distance);
    mine.include(theirs.value, theirs.place);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_pool(const Parameters p) {
  const Index position = Index(blockIdx.x) * (kThreads / kTeam) + Index(threadIdx.x / kTeam);
  if (position >= p.count) return;
  const Origin origin = p.axes.locate(position);
  Partials partials;
  if constexpr (kIsUnrolled) {
    fold_strip(p, origin, partials);
  } else {
    fold_window(p, origin, partials);
  }
  if (threadIdx.x % kTeam != 0) return;

#pragma unroll
  for (int window = 0; window < kStrip; ++window) {
    const Index row = origin.of[kRow] + window;
    const Index column = origin.of[kColumn];
    Pack<Result, kLanes> pack;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const Partial& whole = partials[window][lane];
      const Sum value = kMode == Mode::max ? whole.value : whole.value / p.divisor(row, column);
      pack.set(lane, kGivesPlace ? cast<Result>(whole.place) : cast<Result>(value));
    }
    if (p.rows.has_window(row)) p.at<Result>(kResult, origin, row, column) = pack;
  }
}
