#pragma once

#include <cstddef>

namespace nk {

// As memcpy. One core copies more slowly than a GPU's bus does, so a large copy is shared among
// several threads.
void copy_on_threads(std::byte* destination, const std::byte* source, std::size_t bytes);

}  // namespace nk
