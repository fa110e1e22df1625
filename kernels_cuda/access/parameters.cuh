// The parts of a kernel's one parameter, as KernelBuilder lays them out: Arguments, then Index
// values and Axes.
#include "library/device_state.cuh"

using Index = ${index};
constexpr int kOperands = ${operand_count};
constexpr int kScalars = ${scalar_count};
constexpr int kParameterBytes = ${parameter_bytes};

struct Arguments {
  DeviceState* state;
  // The operands' addresses, outputs first, and then the scalars' bits.
  void* words[kOperands + kScalars];

  __forceinline__ void* operand(int i) const { return words[i]; }
  template <class T>
  __forceinline__ T scalar(int slot) const {
    return from_bits<T>(reinterpret_cast<uint64>(words[kOperands + slot]));
  }
};

// Divides an Index that is not negative by a multiplication and a shift.
struct Divisor {
  Index value;
  Unsigned<Index> multiplier;
  Index shift;

  __forceinline__ Index divide(Unsigned<Index> n) const {
    const Unsigned<Index> high =
        sizeof(Index) == 4 ? __umulhi(n, multiplier) : __umul64hi(n, multiplier);
    return (high + n) >> shift;
  }
};

// One element offset for each of kCount operands.
template <int kCount>
struct Offsets {
  Index of[kCount];
};

// A shape, with the strides of kCount operands.
template <int kRank, int kCount>
struct Axes {
  Divisor extents[kRank];
  Offsets<kCount> strides[kRank];

  __forceinline__ const Offsets<kCount>& last_strides() const { return strides[kRank - 1]; }

  // Where the element at a row-major `position` lies, counted from `offsets`.
  __forceinline__ Offsets<kCount> locate(Index position, Offsets<kCount> offsets = {}) const {
#pragma unroll
    for (int axis = kRank - 1; axis >= 0; --axis) {
      const Index outer = axis == 0 ? 0 : extents[axis].divide(position);
      const Index coordinate = position - outer * extents[axis].value;
#pragma unroll
      for (int i = 0; i < kCount; ++i) offsets.of[i] += coordinate * strides[axis].of[i];
      position = outer;
    }
    return offsets;
  }
};
