#pragma once

#include "backends/gpu/convolution.h"

// Convolutions in which each channel has one filter of its own. They have no sum over channels for
// a product to take, so memory limits them. A thread takes a strip of rows in one column of one
// channel, and loads once each element that the strip's windows share.

namespace nk::gpu {

// Also false if the window is too large to unroll.
bool is_small_depthwise(const Convolution& convolution, const Views& operands);

bool has_adjacent_channels(const View& images);

// A strip lies in y, or for the gradient of x, in that. Its source is the other of the two.
struct Strip {
  Strip(const Convolution& convolution, const Views& operands);

  // The shape of some images, with strips in place of their rows.
  Dims counts_in(const View& images) const;

  std::int64_t height;
  // How far above its own rows it starts to read its source, and how many rows it reads.
  std::int64_t lead;
  std::int64_t span;
};

// For the filters' gradient, a team sums a chunk of one channel's strips of y, for every tap.
struct StripSums {
  StripSums(const Strip& strip, const View& y, std::int64_t workgroup_threads);

  // How many there are in the batch, down an image, and across it.
  Dims strips;
  // Whether neighbouring threads take neighbouring channels.
  bool interleaved;
  // A power of two.
  std::int64_t team;
  std::int64_t chunk;
  std::int64_t chunk_count;
};

}  // namespace nk::gpu
