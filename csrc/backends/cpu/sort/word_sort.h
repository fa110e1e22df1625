#pragma once

#include <cstdint>

#include "backends/cpu/sort/routines.h"

namespace nk::cpu {

// Sorts on the calling thread, with the lent sort if there is one.
template <class Word>
void sort_words(const WordRoutines<Word>& routines, Word* words, std::int64_t count);

}  // namespace nk::cpu
