// The parameter of a kernel that holds rows, which lie along the last axis.
#include "access/parameters.cuh"

struct Parameters {
  Arguments arguments;
  Index row_count;
  Index length;
  Offsets<kOperands> strides;
  Axes<${rank}, kOperands> rows;
};
static_assert(sizeof(Parameters) == kParameterBytes);
