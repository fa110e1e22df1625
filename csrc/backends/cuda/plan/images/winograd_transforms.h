#pragma once

#include "backends/cuda/plan/plan.h"
#include "backends/gpu/winograd_matrices.h"

// Winograd's F(4x4, 3x3). A tile of 4x4 pixels, a tile of 3x3 taps and the 6x6 places of the image
// where they meet are each transformed to 36 planes, in which 36 products stand for 144.

namespace nk::cuda {

inline constexpr std::int64_t kTilePixels = winograd::kTilePixels;
inline constexpr std::int64_t kTileTaps = winograd::kTileTaps;
inline constexpr std::int64_t kTilePlaces = winograd::kPoints;
inline constexpr std::int64_t kPlanes = kTilePlaces * kTilePlaces;

// Which of a tensor's tiles and channels are the lines of its planes. The others are the terms.
enum class Lines : std::uint8_t { tiles, channels };

// A float32 tensor (images, channels, rows, columns), covered by squares that start kTilePixels
// apart and are numbered row by row through all images. A filter has one for each "image".
struct Tiles {
  View tensor;
  std::int64_t side;
  // Down and across each image.
  Pair grid{1, 1};
  // The first square's row and column. Places outside the tensor count as zeros.
  Pair origin{0, 0};

  std::int64_t count() const { return tensor.shape[0] * grid[0] * grid[1]; }
  std::int64_t channels() const { return tensor.shape[1]; }
  // Those whose neighbours lie closer in the tensor.
  Lines closest() const;
};

// Scratch that holds kPlanes matrices, each as (bands, terms, band). A line is one place of a band,
// in every term.
struct Planes {
  Slot slot;
  // A multiple of `band`.
  std::int64_t lines;
  std::int64_t terms;
  std::int64_t band;

  std::int64_t area() const { return lines * terms; }
  View view() const { return {{DType::float32, {kPlanes, area()}, {area(), 1}, true}, slot}; }
};

Planes add_planes(Plan& plan, std::int64_t lines, std::int64_t terms, std::int64_t band);

// The tensor becomes activation(transformed + bias) + beta * tensor.
struct TileEpilogue {
  enum class Beta : std::uint8_t { zero, scalar, one };

  std::optional<View> bias;
  Activation activation = Activation::none;
  Beta beta = Beta::zero;
};

// The planes hold the tiles from `first` on, and may have room for more tiles and channels.
void add_input_transform(Plan& plan, const Tiles& tiles, std::int64_t first, const Planes& planes,
                         Lines lines);
void add_output_transform(Plan& plan, const Tiles& tiles, std::int64_t first, const Planes& planes,
                          Lines lines, const TileEpilogue& epilogue);

}  // namespace nk::cuda
