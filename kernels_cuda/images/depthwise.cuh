// What the gradients of a depthwise convolution share. See csrc/backends/gpu/depthwise.h.
#include "library/early_start.cuh"
#include "access/parameters.cuh"
#include "scalar/cast.cuh"

// The window along the rows, or along the columns.
struct Side {
  int taps;
  int stride;
  int padding;
  int dilation;
};

using Element = ${element};
using Real = ${real};
constexpr int kThreads = ${threads};
constexpr int kStrip = ${strip};
constexpr Side kDown{${down}};
constexpr Side kAcross{${across}};

struct Place {
  Index image;
  Index channel;
  Index row;
  Index column;
};

// The layout of an operand.
struct Images {
  Index height;
  Index width;
  Place strides;

  __forceinline__ bool has_row(Index i) const { return Unsigned<Index>(i) < height; }
  __forceinline__ bool has_column(Index i) const { return Unsigned<Index>(i) < width; }
  __forceinline__ Index offset(const Place& at) const {
    return at.image * strides.image + at.channel * strides.channel + at.row * strides.row +
           at.column * strides.column;
  }

  // Some rows of one column, from `first` down. Those outside the image keep their values.
  template <int kRows>
  __forceinline__ void load(Real (&values)[kRows], const void* base, const Place& first) const {
    const Index start = offset(first);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (has_column(first.column) && has_row(first.row + i)) {
        values[i] = cast<Real>(static_cast<const Element*>(base)[start + i * strides.row]);
      }
    }
  }
};
