#pragma once

#include "backends/cpu/gemm/strip.h"

namespace nk::cpu::NK_ISA {

template <class T>
const Microkernels<T>& microkernels();

template <class T>
void multiply_dots(const Strip<T>& strip);

}  // namespace nk::cpu::NK_ISA
