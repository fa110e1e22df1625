#pragma once

#include <memory>

#include "core/runtime/backend.h"

namespace nk::cpu {

std::unique_ptr<Kernel> prepare_attention_backward(const Operation& operation);

}  // namespace nk::cpu
