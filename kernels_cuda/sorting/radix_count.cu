// Counts each value of one byte of the keys, in each part of each row.
#include "sorting/digits.cuh"

enum { kCounts, kInput };

struct Parameters {
  Arguments arguments;
  KeyParts keys;
  Index byte;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_radix_count(const Parameters p) {
  __shared__ Histogram<kDigits> histogram;
  histogram.clear();
  __syncthreads();
  wait_for_earlier_kernels();
  const Part part = p.keys.own_part(p.arguments.operand(kInput));
  part.for_each([&](Key bits, uint32) { histogram.add(p.keys.digit(bits, p.byte)); });
  __syncthreads();
  const Index digit = threadIdx.x;
  auto* counts = static_cast<uint32*>(p.arguments.operand(kCounts));
  counts[(part.row * kDigits + digit) * p.keys.parts + part.number] = histogram.total(digit);
}
