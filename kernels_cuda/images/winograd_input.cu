// Winograd's input transform, from a tensor's tiles to planes, whose padding it fills with zeros.
#include "images/winograd.cuh"

constexpr int kPackedEnd = kFirstPacked + (kSide - kFirstPacked) / kLanes * kLanes;

__forceinline__ Line<kSide> load_row(const Parameters& p, const Tile& tile, int i) {
  Line<kSide> row;
#pragma unroll
  for (int j = 0; j < kSide; ++j) {
    if (j < kFirstPacked || j >= kPackedEnd) {
      row.at[j] = p.holds(tile, i, j) ? p.in_tensor(tile, i, j) : 0;
    } else if ((j - kFirstPacked) % kLanes == 0) {
      Columns columns{};
      if (p.holds(tile, i, j)) columns = reinterpret_cast<Columns&>(p.in_tensor(tile, i, j));
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) row.at[j + lane] = columns.get(lane);
    }
  }
  return row;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_winograd_input(const Parameters p) {
  if (p.thread() >= p.area) return;
  const Tile tile = p.own_tile();

  Line<kSide> halfway[6];
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    const Line<6> row = transform<6>(load_row(p, tile, i));
#pragma unroll
    for (int j = 0; j < 6; ++j) halfway[j].at[i] = row.at[j];
  }
#pragma unroll
  for (int j = 0; j < 6; ++j) {
    const Line<6> column = transform<6>(halfway[j]);
#pragma unroll
    for (int i = 0; i < 6; ++i) p.in_plane(i, j) = column.at[i];
  }
}
