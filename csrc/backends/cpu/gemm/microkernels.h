#pragma once

#include "backends/cpu/gemm/group.h"

namespace nk::cpu::NK_ISA {

template <class T>
const Microkernels<T>& microkernels();

template <class T>
void multiply_dots(const Group<T>& group);

// The same for many rows of floats, and a depth below a vector's. It rounds differently.
template <class T>
void multiply_short_dots(const Group<T>& group);

template <class T>
void multiply_thin(const Group<T>& group);

}  // namespace nk::cpu::NK_ISA
