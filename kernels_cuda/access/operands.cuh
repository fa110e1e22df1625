// The packs of a program's inputs and outputs.
#include "access/pack.cuh"
#include "access/parameters.cuh"

// Each list holds X(member, operand number, dtype, Access) for each operand.
#define INPUTS(X) ${inputs}
#define OUTPUTS(X) ${outputs}

#define DECLARE(member, i, T, access) Pack<T, kLanes> member;
#define TRANSFER(verb, member, i, access)                              \
  member.template verb<kLanes == 1 ? Access::strided : Access::access>( \
      arguments.operand(i), offsets.of[i], lane_strides.of[i]);
#define LOAD(member, i, T, access) TRANSFER(load, member, i, access)
#define STORE(member, i, T, access) TRANSFER(store, member, i, access)

template <int kLanes>
struct Inputs {
  INPUTS(DECLARE)

  template <class Offsets>
  __forceinline__ void load(const Arguments& arguments, const Offsets& offsets,
                            const Offsets& lane_strides) {
    INPUTS(LOAD)
  }
};

template <int kLanes>
struct Outputs {
  OUTPUTS(DECLARE)

  template <class Offsets>
  __forceinline__ void store(const Arguments& arguments, const Offsets& offsets,
                             const Offsets& lane_strides) const {
    OUTPUTS(STORE)
  }
};
