#pragma once

#include "backends/gpu/view.h"
#include "backends/gpu/winograd_matrices.h"

// A 3x3 convolution by Winograd's F(4x4, 3x3). An input transform takes a tile of 4x4 pixels, of
// 3x3 taps, or of the 6x6 places of the image where they meet, to one value in each of 36 planes.
// The planes of two operands are multiplied as a batch of matrices, in which 36 products stand for
// 144, and an output transform takes the products to the tiles of the third.

namespace nk::gpu::winograd {

inline constexpr std::int64_t kPlanes = kPoints * kPoints;

// A tensor (images, channels, rows, columns), covered by squares that start kTilePixels apart and
// are numbered row by row through all images. A filter has one for each "image".
struct Tiles {
  View tensor;
  // kTilePixels, kTileTaps or kPoints, which chooses the transform's matrix.
  std::int64_t side;
  // Down and across each image.
  Pair grid{1, 1};
  // The first square's row and column. Places outside the tensor count as zeros.
  Pair origin{0, 0};

  std::int64_t count() const { return tensor.shape[0] * grid[0] * grid[1]; }
  std::int64_t channels() const { return tensor.shape[1]; }
};

// The forward pass gives the pixels, y, from the image, x, and the taps, w. The filter's gradient
// gives the taps. The data gradient gives the pixels, dx, from the image, dy: for that, the back
// end must read the taps turned half round, and sum over their first axis instead of their second.
struct Tiling {
  enum class Role : std::uint8_t { image, pixels, taps };

  Tiles image;
  Tiles pixels;
  Tiles taps;

  const Tiles& of(Role role) const {
    if (role == Role::image) return image;
    return role == Role::pixels ? pixels : taps;
  }
};

// Whether the filter and the window allow it. Whether it gains is for the back end to judge.
bool applies(const Convolution& convolution, const Views& operands);
Tiling tiling_of(const Convolution& convolution, const Views& operands);

// Calls `visitor` with the matrix for tiles of this side.
template <class Visitor>
auto visit_matrix(std::int64_t side, const Visitor& visitor) {
  if (side == kTileTaps) return visitor(kTaps);
  return side == kTilePixels ? visitor(kPixels) : visitor(kImage);
}

// A back end's kernels, with the scratch that holds their planes. To bound that, the tiles of the
// image and of the pixels are taken a slab at a time. Each call appends steps for the slab that
// starts at tile `first`; the taps are always whole.
class Emitter {
 public:
  using Role = Tiling::Role;

  virtual ~Emitter() = default;

  // The tiles in a full slab.
  virtual std::int64_t slab() const = 0;
  // Whether a filter gradient's products add to those of earlier slabs. If not, its output
  // transform must add to the taps.
  virtual bool accumulates_products() const = 0;

  virtual void add_input_transform(Role role, std::int64_t first) = 0;
  virtual void add_products(std::int64_t first) = 0;
  virtual void add_output_transform(Role role, std::int64_t first) = 0;
};

void add_steps(Convolution::Pass pass, const Tiling& tiling, Emitter& emitter);

}  // namespace nk::gpu::winograd
