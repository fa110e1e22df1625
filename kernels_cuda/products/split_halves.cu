// Scales each line, writes its halves as slices, and counts its faint elements.
#include "scalar/cast.cuh"
#include "products/split_pieces.cuh"

__forceinline__ uint32 round_to_halves(float32 first, float32 second) {
  uint32 pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// Infinity and NaN leave NaN in the low half, and from there in each result of their line.
__forceinline__ void split_pair(float32 first, float32 second, uint32& high, uint32& low) {
  high = round_to_halves(first, second);
  low = round_to_halves((first - widen_half(float16{uint16(high)})) * kLowScale,
                        (second - widen_half(float16{uint16(high >> 16)})) * kLowScale);
}

template <int kSide>
__forceinline__ void write_halves(const Piece<kSide>& piece) {
  const Parameters& p = piece.p;
  uint32 peak = 0;
  for (Index part = piece.run; part < p.parts; part += kSlicesPerStep) {
    peak = max(peak, piece.peaks()[part]);
  }
  // A line that is too small to reach the usual peak only has more faint elements.
  const int exponent = max(int(piece.largest_in_line(peak) >> 23) - 127 - kPeakExponent, -126);
  const float32 scale = power_of_two(-exponent);
  if (piece.part == 0 && piece.run == 0) piece.record().exponent = exponent;

  Slice* slices = piece.template buffer<Slice>(kSlices) +
                  piece.line_number / kTile * (p.padded_depth / kRunDepth);
  uint32 faint_count = 0;
  for (Index depth = piece.first_depth; depth < piece.end_depth; depth += kUnroll * kStepDepth) {
    typename Piece<kSide>::Values values;
    piece.load(depth, values);
#pragma unroll
    for (int step = 0; step < kUnroll; ++step) {
      float32(&x)[kRunDepth] = values[step];
#pragma unroll
      for (float32& value : x) {
        faint_count += value != 0 && fabsf(value * scale) < kFaint;
        value *= scale;
      }
      Run high, low;
      split_pair(x[0], x[1], high.x, low.x);
      split_pair(x[2], x[3], high.y, low.y);
      split_pair(x[4], x[5], high.z, low.z);
      split_pair(x[6], x[7], high.w, low.w);
      const Index at = depth + step * kStepDepth;
      if (at >= piece.end_depth) continue;
      slices[at / kRunDepth].high[piece.line % kTile] = high;
      slices[at / kRunDepth].low[piece.line % kTile] = low;
    }
  }
  if (faint_count != 0) atomicAdd(&piece.record().faint_count, faint_count);
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_split_halves(const Parameters p) {
  // Backwards, to start with what split_measure left in the cache.
  const Index number = gridDim.x - 1 - blockIdx.x;
  if (number < p.pieces_of_a) {
    write_halves(Piece<0>(p, number));
  } else {
    write_halves(Piece<1>(p, number - p.pieces_of_a));
  }
}
