// For the kernels that give a block to each matrix, which is gapless and column-major.
#include "linalg/numbers.cuh"

constexpr int kThreads = ${block};
// The threads that share a column.
constexpr int kGroup = ${group};
constexpr int kGroups = kThreads / kGroup;

struct Parameters {
  Arguments arguments;
  Index matrices;
  Index rows;
  Index columns;
};
static_assert(sizeof(Parameters) == kParameterBytes);
