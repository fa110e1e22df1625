// What the kernels of one device share. Mirrors csrc/backends/cuda/device_state.h.
#include "library/prelude.cuh"

struct Fault {
  enum Kind : uint32 { none, index_out_of_range, negative_power, label_out_of_range, singular, not_positive_definite, not_finite, no_convergence, };

  uint32 kind;
  int64 value;
  int64 extent;
};

struct DeviceState {
  // In the host's memory, so that checking it costs the host nothing.
  volatile Fault* fault;
  // One word for all of a device's states.
  uint32* fault_claimed;
  // For counting the blocks of a kernel that have finished. Zero between kernels.
  uint32 arrivals[1024];

  // Keeps the first fault since the host last looked.
  __forceinline__ void report(Fault::Kind kind, int64 value, int64 extent) {
    if (atomicExch(fault_claimed, 1) != 0) return;
    fault->value = value;
    fault->extent = extent;
    __threadfence_system();
    fault->kind = kind;
  }
};
