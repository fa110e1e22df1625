#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/gemm/group.h"
#include "core/operations/operation.h"

namespace nk::cpu {

// The axes of pixels are (image, row, column), and those of taps are (channel, row, column).
using Triple = std::array<std::int64_t, 3>;

// Along one axis of the image, pixel p and tap t meet at origin + p * stride + t * dilation.
// Places outside [0, extent) hold zero.
struct Slide {
  std::int64_t origin;
  std::int64_t stride;
  // It may be negative.
  std::int64_t dilation;
  std::int64_t extent;
  // Between adjacent places in memory.
  std::int64_t step;
};

// Where the elements of an operand lie.
struct Layout {
  std::int64_t offset = 0;
  std::int64_t group = 0;
  std::int64_t column = 0;
  Triple axes{};
};

enum class Technique : std::uint8_t {
  // A vector spans columns.
  direct,
  // The same, in the planes of winograd.h.
  winograd,
  // Groups and columns have changed places: a vector spans groups, each with an image of its own.
  depthwise,
  // The same for adjacent groups of one channel, which are read and written where they lie.
  stencil,
  // A vector spans pixels along a row, for too few columns to fill one.
  narrow,
};

// Every pass is made of these: for each group, the matrix image[pixel][tap], or its transpose,
// times a right operand.
//                    rows     depth    image   right   output
//   forward          pixels   taps     x       w       y
//   backward_data    pixels   taps     dy      w       dx
//   backward_filter  taps     pixels   x       dy      dw
struct Correlation {
  const Triple& rows() const { return sums_over_pixels ? taps : pixels; }
  const Triple& depth() const { return sums_over_pixels ? pixels : taps; }
  const Layout& at_pixels() const { return sums_over_pixels ? right : output; }

  bool is(Technique other) const { return technique == other; }
  bool has_phases() const { return phases != Pair{1, 1}; }

  bool sums_over_pixels = false;

  Technique technique = Technique::direct;
  std::int64_t groups;
  std::int64_t columns;
  Triple pixels;
  Triple taps;
  std::array<Slide, 2> slides;
  std::int64_t image_step;
  std::int64_t channel_step;
  // Of these two, only the group and the column count.
  Layout image;
  Layout bias;
  Layout right;
  Layout output;

  // In a strided gradient, pixels form tiles of this size. Along each axis, tap t reaches only
  // pixel (lead + t) % phases of a tile, and the slide moves by tiles and by (lead + t) / phases.
  Pair phases{1, 1};
  Pair lead{};
};

// Bounds the rows times the columns of the taps of a correlation with phases.
inline constexpr std::int64_t kMostPhasedTaps = 64;

struct Decomposition {
  std::vector<Correlation> parts;
  // Whether some of the output belongs to no part, and is zero.
  bool leaves_gaps = false;
};

Decomposition decompose(const Operation& operation, const TileShape& microtile);

}  // namespace nk::cpu
