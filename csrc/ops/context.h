#pragma once

#include <vector>

#include "core/context.h"

namespace nk {

// Opens the device on first use. Contexts are never destroyed: arrays outlive static destructors.
Context& context(Device device);
std::vector<Context*> open_contexts();

}  // namespace nk
