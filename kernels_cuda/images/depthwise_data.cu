// The gradient of a depthwise convolution's input. Each thread gives one strip of it.
#include "images/depthwise.cuh"

// How far above its own rows a strip starts to read dy, and how many rows it reads.
constexpr int kLead = ${lead};
constexpr int kSpan = ${span};

enum { kDx, kDy, kW };

struct Parameters {
  Arguments arguments;
  Images dx;
  Images dy;
  Images w;
  Index strip_count;
  // Gives the Place of a strip's first element.
  Axes<4, 4> strips;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_depthwise_data(const Parameters p) {
  wait_for_earlier_kernels();
  const Index strip = Index(blockIdx.x) * kThreads + Index(threadIdx.x);
  if (strip >= p.strip_count) return;
  const Offsets<4> found = p.strips.locate(strip);
  const Place at{found.of[0], found.of[1], found.of[2], found.of[3]};
  const Index top = at.row / kDown.stride - kLead;

  Real sums[kStrip] = {};
#pragma unroll
  for (int s = 0; s < kAcross.taps; ++s) {
    const Index spread = at.column + kAcross.padding - s * kAcross.dilation;
    // Between two columns of dy there is none.
    const Index column = spread % kAcross.stride == 0 ? spread / kAcross.stride : -1;
    Real gradients[kSpan] = {};
    Real weights[kDown.taps] = {};
    p.dy.load(gradients, p.arguments.operand(kDy), {at.image, at.channel, top, column});
    p.w.load(weights, p.arguments.operand(kW), {at.channel, 0, 0, s});
#pragma unroll
    for (int j = 0; j < kStrip; ++j) {
#pragma unroll
      for (int r = 0; r < kDown.taps; ++r) {
        const int down = j + kDown.padding + kLead * kDown.stride - r * kDown.dilation;
        const int i = down / kDown.stride;
        if (down % kDown.stride == 0 && p.dy.has_column(column) && p.dy.has_row(top + i)) {
          sums[j] = fma(gradients[i], weights[r], sums[j]);
        }
      }
    }
  }
  Element* dx = static_cast<Element*>(p.arguments.operand(kDx)) + p.dx.offset(at);
#pragma unroll
  for (int j = 0; j < kStrip; ++j) {
    if (p.dx.has_row(at.row + j)) dx[j * p.dx.strides.row] = cast<Element>(sums[j]);
  }
}
