#include "backends/cpu/conv/winograd.h"

#include <array>

#include "backends/cpu/gemm/registers.h"

// The transform of pixels or taps evaluates them, as a polynomial, at 0, a, -a, b, -b and infinity.
// The inverse transform, which takes products back from the planes, is its transpose. The image's
// transform is the transpose of interpolation, whose divisors go with the taps.
namespace nk::cpu::NK_ISA {
namespace {

using V = Vec<float>;
template <std::size_t kCount>
using Line = std::array<V, kCount>;

// Points near 1 in size round less than the usual 1 and 2, and these have exact powers.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;
constexpr float kScale0 = 1 / (kA2 * kB2);
constexpr float kScaleA = 1 / (2 * kA2 * (kA2 - kB2));
constexpr float kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

[[gnu::always_inline]] inline V plus(V sum, float factor, V value) {
  return xsimd::fma(V(factor), value, sum);
}

[[gnu::always_inline]] inline Line<6> transform_image(const Line<6>& d) {
  const V even_a = plus(d[4], -kB2, d[2]);
  const V odd_a = plus(d[3], -kB2, d[1]);
  const V even_b = plus(d[4], -kA2, d[2]);
  const V odd_b = plus(d[3], -kA2, d[1]);
  return {plus(even_a, -kA2, plus(d[2], -kB2, d[0])),
          plus(even_a, kA, odd_a),
          plus(even_a, -kA, odd_a),
          plus(even_b, kB, odd_b),
          plus(even_b, -kB, odd_b),
          plus(plus(d[5], -kB2, d[3]), -kA2, odd_a)};
}

[[gnu::always_inline]] inline Line<6> transform_pixels(const Line<4>& p) {
  const V even_a = plus(p[0], kA2, p[2]);
  const V odd_a = plus(p[1], kA2, p[3]);
  const V even_b = plus(p[0], kB2, p[2]);
  const V odd_b = plus(p[1], kB2, p[3]);
  return {p[0],
          plus(even_a, kA, odd_a),
          plus(even_a, -kA, odd_a),
          plus(even_b, kB, odd_b),
          plus(even_b, -kB, odd_b),
          p[3]};
}

[[gnu::always_inline]] inline Line<6> transform_taps(const Line<3>& t) {
  const V even_a = plus(t[0], kA2, t[2]) * kScaleA;
  const V even_b = plus(t[0], kB2, t[2]) * kScaleB;
  return {t[0] * kScale0,
          plus(even_a, kA * kScaleA, t[1]),
          plus(even_a, -kA * kScaleA, t[1]),
          plus(even_b, kB * kScaleB, t[1]),
          plus(even_b, -kB * kScaleB, t[1]),
          t[2]};
}

[[gnu::always_inline]] inline Line<4> inverse_transform_pixels(const Line<6>& m) {
  const V even_a = m[1] + m[2];
  const V odd_a = (m[1] - m[2]) * kA;
  const V even_b = m[3] + m[4];
  const V odd_b = m[3] - m[4];
  return {m[0] + even_a + even_b, plus(odd_a, kB, odd_b), plus(even_a * kA2, kB2, even_b),
          plus(plus(m[5], kA2, odd_a), kB * kB2, odd_b)};
}

[[gnu::always_inline]] inline Line<3> inverse_transform_taps(const Line<6>& m) {
  const V even_a = (m[1] + m[2]) * kScaleA;
  const V even_b = (m[3] + m[4]) * kScaleB;
  return {plus(even_a + even_b, kScale0, m[0]),
          plus((m[1] - m[2]) * (kA * kScaleA), kB * kScaleB, m[3] - m[4]),
          plus(plus(m[5], kA2, even_a), kB2, even_b)};
}

// Applies `kLine` down the columns of each tile, and then along its rows.
template <std::size_t kFrom, std::size_t kTo, Line<kTo> (*kLine)(const Line<kFrom>&)>
void transform(const WinogradTiles& given) {
  constexpr bool kToPlanes = kTo == 6;
  // The planes are more streams than a processor follows by itself.
  constexpr std::int64_t kAhead = 2 * kCacheLine / sizeof(float);
  // A copy, which the stores cannot alias.
  const WinogradTiles tiles = given;
  const std::int64_t from_down = kToPlanes ? tiles.down : 6 * tiles.plane_step;
  const std::int64_t from_across = kToPlanes ? tiles.across : tiles.plane_step;
  const std::int64_t to_down = kToPlanes ? 6 * tiles.plane_step : tiles.down;
  const std::int64_t to_across = kToPlanes ? tiles.plane_step : tiles.across;
  for (std::int64_t tile = 0; tile < tiles.count; ++tile) {
    float* square = reinterpret_cast<float*>(tiles.squares) + tiles.offsets[tile];
    float* planes = reinterpret_cast<float*>(tiles.planes) + tile * tiles.tile_step;
    for (std::int64_t lane = 0; lane < tiles.width; lane += kLanes<float>) {
      const float* from = (kToPlanes ? square : planes) + lane;
      float* to = (kToPlanes ? planes : square) + lane;
      Line<kTo> halfway[kFrom];
      NK_NO_UNROLL for (std::size_t j = 0; j < kFrom; ++j, from += from_across) {
        Line<kFrom> line;
        NK_UNROLL for (std::int64_t i = 0; i < std::int64_t{kFrom}; ++i) {
          line[i] = V::load_unaligned(from + i * from_down);
          if (!kToPlanes) prefetch(from + i * from_down, kAhead);
        }
        const Line<kTo> result = kLine(line);
        NK_UNROLL for (std::size_t i = 0; i < kTo; ++i) halfway[j][i] = result[i];
      }
      NK_NO_UNROLL for (std::size_t i = 0; i < kTo; ++i, to += to_down) {
        Line<kFrom> line;
        NK_UNROLL for (std::size_t j = 0; j < kFrom; ++j) line[j] = halfway[j][i];
        const Line<kTo> result = kLine(line);
        NK_UNROLL for (std::int64_t j = 0; j < std::int64_t{kTo}; ++j) {
          result[j].store_unaligned(to + j * to_across);
          if (kToPlanes) prefetch(to + j * to_across, kAhead);
        }
      }
    }
  }
}

}  // namespace

extern constinit const WinogradRoutines kWinograd{
    .transform_image = transform<6, 6, transform_image>,
    .transform_pixels = transform<4, 6, transform_pixels>,
    .transform_taps = transform<3, 6, transform_taps>,
    .inverse_transform_pixels = transform<6, 4, inverse_transform_pixels>,
    .inverse_transform_taps = transform<6, 3, inverse_transform_taps>,
};

}  // namespace nk::cpu::NK_ISA
