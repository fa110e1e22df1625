#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The matrices of Winograd's F(4x4, 3x3), for kernels that are generated as text. Along each axis,
//   pixels = transposed(kPixels) ((kTaps taps) * (kImage places))
//   taps'  = transposed(kTaps) ((kPixels pixels') * (kImage places))
// where * multiplies element by element, and ' marks a gradient.
namespace nk::gpu::winograd {

inline constexpr std::int64_t kTilePixels = 4;
inline constexpr std::int64_t kTileTaps = 3;
inline constexpr std::int64_t kPoints = 6;

// One row for each of the points 0, a, -a, b, -b and infinity.
template <std::size_t kColumns>
using Matrix = std::array<std::array<double, kColumns>, kPoints>;

// Points near 1 in size round less than the usual 1 and 2, and these have exact powers.
inline constexpr double kA = 0.625;
inline constexpr double kB = 1.5;
inline constexpr double kA2 = kA * kA;
inline constexpr double kB2 = kB * kB;
// The divisors of interpolation, which go with the taps.
inline constexpr double kScale0 = 1 / (kA2 * kB2);
inline constexpr double kScaleA = 1 / (2 * kA2 * (kA2 - kB2));
inline constexpr double kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

// clang-format off
inline constexpr Matrix<kPoints> kImage{{
    {kA2 * kB2, 0,         -kA2 - kB2, 0,          1, 0},
    {0,         -kA * kB2, -kB2,       kA,         1, 0},
    {0,         kA * kB2,  -kB2,       -kA,        1, 0},
    {0,         -kB * kA2, -kA2,       kB,         1, 0},
    {0,         kB * kA2,  -kA2,       -kB,        1, 0},
    {0,         kA2 * kB2, 0,          -kA2 - kB2, 0, 1}}};

inline constexpr Matrix<kTilePixels> kPixels{{
    {1, 0,   0,   0},
    {1, kA,  kA2, kA * kA2},
    {1, -kA, kA2, -kA * kA2},
    {1, kB,  kB2, kB * kB2},
    {1, -kB, kB2, -kB * kB2},
    {0, 0,   0,   1}}};

inline constexpr Matrix<kTileTaps> kTaps{{
    {kScale0, 0,             0},
    {kScaleA, kScaleA * kA,  kScaleA * kA2},
    {kScaleA, -kScaleA * kA, kScaleA * kA2},
    {kScaleB, kScaleB * kB,  kScaleB * kB2},
    {kScaleB, -kScaleB * kB, kScaleB * kB2},
    {0,       0,             1}}};
// clang-format on

}  // namespace nk::gpu::winograd
