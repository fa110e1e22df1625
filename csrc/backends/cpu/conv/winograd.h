#pragma once

#include <cstddef>
#include <cstdint>

// Winograd's F(4x4, 3x3). A cell of 4x4 pixels, a cell of 3x3 taps and the 6x6 places of the image
// where they meet are each spread over 36 planes, in which 36 products stand for 144.
namespace nk::cpu {

inline constexpr std::int64_t kCellPixels = 4;
inline constexpr std::int64_t kCellTaps = 3;
inline constexpr std::int64_t kPlanes = 36;

// Cells of vectors of floats, and their planes. Strides and offsets count floats.
struct Cells {
  std::int64_t count;
  // Whole vectors, which are adjacent on both sides.
  std::int64_t width;
  std::byte* squares;
  const std::int32_t* offsets;
  std::int64_t down;
  std::int64_t across;
  std::byte* planes;
  std::int64_t plane_step;
  std::int64_t cell_step;
};

using CellTransform = void (*)(const Cells& cells);

struct WinogradRoutines {
  CellTransform transform_image;
  CellTransform spread_pixels;
  CellTransform spread_taps;
  CellTransform collect_pixels;
  CellTransform collect_taps;
};

}  // namespace nk::cpu
