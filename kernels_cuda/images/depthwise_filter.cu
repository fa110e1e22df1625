// Partial sums of the gradient of a depthwise convolution's filters. A team sums a chunk of one
// channel's strips of dy.
#include "images/depthwise.cuh"
#include "teams/team.cuh"

constexpr bool kInterleaved = ${interleaved};
// The rows of x that a strip's windows reach.
constexpr int kSpan = ${span};

enum { kPartials, kDy, kX };
using Channel = Team<!kInterleaved, kThreads>;

struct Parameters {
  Arguments arguments;
  Images dy;
  Images x;
  Index channels;
  Index blocks_per_chunk;
  Index strip_count;
  Index chunk;
  // Gives a strip's image, first row and column.
  Axes<3, 3> strips;
};
static_assert(sizeof(Parameters) == kParameterBytes);

using Sums = Real[kDown.taps][kAcross.taps];

__forceinline__ void add_strip(Sums& sums, const Parameters& p, const Place& at) {
  Real gradients[kStrip] = {};
  p.dy.load(gradients, p.arguments.operand(kDy), at);
#pragma unroll
  for (int s = 0; s < kAcross.taps; ++s) {
    Real values[kSpan] = {};
    p.x.load(values, p.arguments.operand(kX),
             {at.image, at.channel, at.row * kDown.stride - kDown.padding,
              at.column * kAcross.stride - kAcross.padding + s * kAcross.dilation});
#pragma unroll
    for (int j = 0; j < kStrip; ++j) {
#pragma unroll
      for (int r = 0; r < kDown.taps; ++r) {
        const Real value = values[j * kDown.stride + r * kDown.dilation];
        // A row past the end must not turn an infinite value into NaN.
        if (p.dy.has_row(at.row + j)) sums[r][s] = fma(value, gradients[j], sums[r][s]);
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_depthwise_filter(const Parameters p) {
  wait_for_earlier_kernels();
  const Index chunk = Index(blockIdx.x) / p.blocks_per_chunk;
  const Index channel = Index(blockIdx.x) % p.blocks_per_chunk * Channel::teams_per_block() +
                        Channel::number_in_block();
  const Index first = chunk * p.chunk;
  const Index end = channel < p.channels ? min(first + p.chunk, p.strip_count) : 0;

  Sums sums = {};
  for (Index strip = first + Channel::member(); strip < end; strip += Channel::size()) {
    const Offsets<3> found = p.strips.locate(strip);
    add_strip(sums, p, {found.of[0], channel, found.of[1], found.of[2]});
  }
  Real* partials = static_cast<Real*>(p.arguments.operand(kPartials));
  constexpr int kTaps = kDown.taps * kAcross.taps;
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    const Real total = Channel::combine(sums[tap / kAcross.taps][tap % kAcross.taps],
                                        [](Real a, Real b) { return a + b; });
    if (channel < p.channels && Channel::member() == 0) {
      partials[(chunk * p.channels + channel) * kTaps + tap] = total;
    }
  }
}
