// Each element collects its gradient from the windows that hold it. Rows and columns here count
// from the padding's edge, so that every strip meets the windows in the same way.
#include "images/pool.cuh"

using Place = Choose<kMode == Mode::max, ${place}, uint8>;
enum { kResult, kGradient, kPlaces };

// What one window hands out.
struct Share {
  Sum values[kLanes];
  Pack<Place, kLanes> places;

  __forceinline__ Share(const Parameters& p, const Origin& origin, Index row, Index column) {
    const Pack<Element, kLanes> gradient = p.at<Element>(kGradient, origin, row, column);
    if constexpr (kMode == Mode::max) places = p.at<Place>(kPlaces, origin, row, column);
    const Sum fraction = kMode == Mode::max ? Sum(1) : 1 / p.divisor(row, column);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = cast<Sum>(gradient.get(lane)) * fraction;
  }

  __forceinline__ void give(Sum (&sums)[kLanes], Index place, bool is_held) const {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if constexpr (kMode == Mode::max) {
        sums[lane] += is_held && Index(places.get(lane)) == place ? values[lane] : Sum(0);
      } else {
        sums[lane] += is_held ? values[lane] : Sum(0);
      }
    }
  }
};
using Sums = Sum[kStrip][kLanes];

__forceinline__ void collect_strip(const Parameters& p, const Origin& origin, Sums& sums) {
  const Index padded_column = origin.of[kColumn] + p.columns.padding;
#pragma unroll
  for (int i = -(kHeight - 1) / kRowStride; i < kStrip / kRowStride; ++i) {
#pragma unroll
    for (int j = 0; j <= (kWidth - 1) / kColumnStride; ++j) {
      const Index row = origin.of[kRow] / kRowStride + i;
      const Index column = padded_column / kColumnStride - j;
      const Index column_tap = padded_column - column * kColumnStride;
      const bool is_held =
          p.rows.has_window(row) && p.columns.has_window(column) && column_tap < kWidth;
      // The nearest window stands in for a missing one, so that no load waits behind a branch.
      const Share share(p, origin, min(max(row, Index(0)), p.rows.windows - 1),
                        min(max(column, Index(0)), p.columns.windows - 1));
#pragma unroll
      for (int k = 0; k < kStrip; ++k) {
        const int tap = k - i * kRowStride;
        if (tap >= 0 && tap < kHeight) share.give(sums[k], tap * kWidth + column_tap, is_held);
      }
    }
  }
}

__forceinline__ void collect_element(const Parameters& p, const Origin& origin, Sums& sums) {
  const Index y = origin.of[kRow];
  const Index x = origin.of[kColumn] + p.columns.padding;
  const auto last = [](const Side& side, Index i) {
    return min(side.stride.divide(i), side.windows - 1);
  };
  for (Index row = last(p.rows, y); row >= 0; --row) {
    const Index row_tap = y - row * p.rows.stride.value;
    if (row_tap >= p.rows.size) break;
    for (Index column = last(p.columns, x); column >= 0; --column) {
      const Index column_tap = x - column * p.columns.stride.value;
      if (column_tap >= p.columns.size) break;
      Share(p, origin, row, column).give(sums[0], row_tap * p.columns.size + column_tap, true);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_pool_backward(const Parameters p) {
  const Index position = Index(blockIdx.x) * kThreads + Index(threadIdx.x);
  if (position >= p.count) return;
  const Origin origin = p.axes.locate(position);
  Sums sums = {};
  if constexpr (kIsUnrolled) {
    collect_strip(p, origin, sums);
  } else {
    collect_element(p, origin, sums);
  }

#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    const Index row = origin.of[kRow] + k - p.rows.padding;
    Pack<Element, kLanes> pack;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) pack.set(lane, cast<Element>(sums[k][lane]));
    if (p.rows.holds(row)) p.at<Element>(kResult, origin, row, origin.of[kColumn]) = pack;
  }
}
