#pragma once

#include <cstddef>
#include <cstdint>

// Winograd's F(4x4, 3x3). A tile of 4x4 pixels, a filter of 3x3 taps and the 6x6 tile of the image
// where they meet are each transformed to 36 values, whose 36 products stand for 144. A plane holds
// one of the 36 for many tiles.
namespace nk::cpu {

inline constexpr std::int64_t kOutputTileSide = 4;
inline constexpr std::int64_t kFilterSide = 3;
inline constexpr std::int64_t kPlanes = 36;

// Tiles of vectors of floats, and their planes. Strides and offsets count floats.
struct WinogradTiles {
  std::int64_t count;
  // Whole vectors, which are adjacent on both sides.
  std::int64_t width;
  std::byte* squares;
  const std::int32_t* offsets;
  std::int64_t down;
  std::int64_t across;
  std::byte* planes;
  std::int64_t plane_step;
  std::int64_t tile_step;
};

using WinogradTransform = void (*)(const WinogradTiles& tiles);

struct WinogradRoutines {
  WinogradTransform transform_image;
  WinogradTransform transform_pixels;
  WinogradTransform transform_taps;
  WinogradTransform inverse_transform_pixels;
  WinogradTransform inverse_transform_taps;
};

}  // namespace nk::cpu
