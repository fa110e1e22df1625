#pragma once

#include "core/operations/program.h"

namespace nk::cpu {

// Taking complex numbers apart and putting them together costs more than a sum or a product. So
// where a program does those to whole numbers, this gives one that applies add, subtract, multiply
// and bitwise_xor (to change signs) to complex values, and `hypot(z, z)` for |z|. It rounds as the
// first does, but only a TileProgram can run it.
Program paired(Program program);

}  // namespace nk::cpu
