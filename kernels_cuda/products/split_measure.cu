// Finds the peak of each part of each line, and clears the counts that later kernels add to.
#include "products/split_pieces.cuh"

template <int kSide>
__forceinline__ void measure(const Piece<kSide>& piece) {
  // As integers, magnitudes keep their order, and NaN is above them all.
  uint32 peak = 0;
  for (Index depth = piece.first_depth; depth < piece.end_depth; depth += kUnroll * kStepDepth) {
    typename Piece<kSide>::Values values;
    piece.load(depth, values);
#pragma unroll
    for (int step = 0; step < kUnroll; ++step) {
#pragma unroll
      for (const float32 value : values[step]) peak = max(peak, to_bits(value) & 0x7fffffff);
    }
  }
  peak = piece.largest_in_line(peak);
  if (piece.run != 0) return;
  piece.peaks()[piece.part] = peak;
  if (piece.part == 0) piece.record().faint_count = 0;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_split_measure(const Parameters p) {
  const Index number = blockIdx.x;
  if (number == 0 && threadIdx.x == 0) static_cast<DoubtList*>(p.arguments.operand(kDoubts))->count = 0;
  if (number < p.pieces_of_a) {
    measure(Piece<0>(p, number));
  } else {
    measure(Piece<1>(p, number - p.pieces_of_a));
  }
}
