// What the libraries leave undone, one element at a time, on gapless column-major matrices.
#include "linalg/numbers.cuh"

enum class Job {
  identity,
  conjugate,
  // Reports what is not finite, and makes it 0 so that the iterations end.
  screen,
  // Sets the part that is not kept to 0.
  clear,
  // From LAPACK's real eigenvectors, in which two columns hold the parts of a conjugate pair.
  unpack,
};
enum class Part { whole, lower, upper };
constexpr Job kJob = Job::${job};
// The elements that count.
constexpr Part kPart = Part::${part};
constexpr int kThreads = ${threads};
constexpr int kUnroll = ${unroll};
enum { kMatrices, kPacked, kEigenvalues };

struct Parameters {
  Arguments arguments;
  Index count;
  // Locates the matrix, the column and the row.
  Axes<3, 3> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_touch_up(const Parameters p) {
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const Index at = (Index(blockIdx.x) * kUnroll + u) * kThreads + threadIdx.x;
    if (at >= p.count) return;
    const Offsets<3> place = p.axes.locate(at);
    const Index matrix = place.of[0];
    const Index j = place.of[1];
    const Index i = place.of[2];
    const bool counts = kPart == Part::whole || (kPart == Part::lower ? i >= j : i <= j);
    Number& x = static_cast<Number*>(p.arguments.operand(kMatrices))[at];

    if constexpr (kJob == Job::identity) {
      x = number(i == j);
    } else if constexpr (kJob == Job::conjugate) {
      x = conjugate(x);
    } else if constexpr (kJob == Job::unpack) {
      const Index n = p.axes.extents[2].value;
      const auto* packed = static_cast<const Real*>(p.arguments.operand(kPacked)) + at;
      const auto* values = static_cast<const Number*>(p.arguments.operand(kEigenvalues));
      const Real side = imag_of(values[matrix * n + j]);
      x = side > 0 && j + 1 < n ? number(packed[0], packed[n])
          : side < 0 && j > 0   ? number(packed[-n], -packed[0])
                                : number(packed[0]);
    } else if (!counts) {
      x = number(0);
    } else if (kJob == Job::screen && exponent_of(x) > kExponentBias) {
      p.arguments.state->report(Fault::not_finite, matrix, p.axes.extents[0].value);
      x = number(0);
    }
  }
}
