#pragma once

#include "backends/cuda/plan/plan.h"
#include "backends/gpu/winograd.h"

namespace nk::cuda {

namespace winograd = gpu::winograd;
using winograd::kPlanes;
using winograd::kTilePixels;
using winograd::kTileTaps;
using winograd::Tiles;

// Which of a tensor's tiles and channels are the lines of its planes. The others are the terms.
enum class Lines : std::uint8_t { tiles, channels };

// Those whose neighbours lie closer in the tensor.
Lines closest(const Tiles& tiles);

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
