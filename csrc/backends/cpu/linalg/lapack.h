#pragma once

#include <memory>

#include "core/runtime/backend.h"
#include "core/runtime/lent_lapack.h"

namespace nk::cpu {

// What it points to must never be destroyed.
void lend_lapack(const LentLapack* lapack);

// Throws UnsupportedError unless a LAPACK has been lent.
std::unique_ptr<Kernel> prepare_lapack(const Factorization& how, const Operation& operation);

}  // namespace nk::cpu
