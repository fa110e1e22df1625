// outputs = program(inputs), where an input may come in pieces or from a table. A thread takes one
// pack, which lies within a row.
#include "library/early_start.cuh"
#include "access/operands.cuh"
#include "scalar/scalar_ops.cuh"

constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kLanes = ${lanes};
// After the operands' offsets come an element's indices.
constexpr int kOffsets = kOperands + kRank;

// The indices that a piece serves along one axis, or a table's stride and extent.
struct Limit {
  Index start;
  Index extent;
};

struct Parameters {
  Arguments arguments;
  Index count;
  Axes<kRank, kOffsets> axes;
  Limit limits[${limits}];
};
static_assert(sizeof(Parameters) == kParameterBytes);

${program}

struct Reader {
  const Parameters& p;
  Offsets<kOffsets> at;

  __forceinline__ Index step(int operand) const { return p.axes.last_strides().of[operand]; }

  template <Access kAccess, class T>
  __forceinline__ void whole(Pack<T, kLanes>& pack, int operand, Index further) const {
    pack.template load<kAccess>(p.arguments.operand(operand), at.of[operand] + further,
                                step(operand));
  }

  __forceinline__ bool within(int limit, int axis, int lane) const {
    const Index index = at.of[kOperands + axis] + (axis == kRank - 1 ? lane : 0);
    return Unsigned<Index>(index - p.limits[limit].start) < Unsigned<Index>(p.limits[limit].extent);
  }
  template <class T>
  __forceinline__ const Unsigned<T>* address(int operand, int lane) const {
    return static_cast<const Unsigned<T>*>(p.arguments.operand(operand)) +
           (at.of[operand] + lane * step(operand));
  }
  // The address is chosen first, so that no load waits in a branch.
  template <class T, class Address>
  __forceinline__ void each(Pack<T, kLanes>& pack, Address address_of) const {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) pack.set(lane, from_bits<T>(*address_of(lane)));
  }

  // The offset that an index picks in a table. A bad one is reported, and picks the first element.
  template <class Selector>
  __forceinline__ Index picked(int limit, int indices, int lane) const {
    const int64 index = Selector(*address<Selector>(indices, lane));
    const int64 extent = p.limits[limit].extent;
    const int64 place = index + (index < 0 ? extent : 0);
    if (uint64(place) < uint64(extent)) return Index(place) * p.limits[limit].start;
    p.arguments.state->report(Fault::index_out_of_range, index, extent);
    return 0;
  }
};

extern "C" __global__ void __launch_bounds__(kThreads) nk_indirect_map(const Parameters p) {
  wait_for_earlier_kernels();
  const Index position = (Index(blockIdx.x) * kThreads + Index(threadIdx.x)) * kLanes;
  if (position >= p.count) return;
  const Reader read{p, p.axes.locate(position)};
  Inputs<kLanes> in;
  ${loads}
  Outputs<kLanes> out;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) program(in, out, lane, position + lane, p.arguments);
  out.store(p.arguments, read.at, p.axes.last_strides());
}
