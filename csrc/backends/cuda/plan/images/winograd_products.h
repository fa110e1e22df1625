#pragma once

#include "backends/cuda/plan/images/winograd_transforms.h"

namespace nk::cuda {

// The products are made in square tiles of this side.
inline constexpr std::int64_t kProductTile = 64;

// A summed axis cut into equal parts, of which the last ends in padding.
struct Parts {
  // The transforms magnify the rounding of the sums. At this length the error is 2e-6 on normal
  // data, and 3.5e-6 on constant data, where all roundings go one way.
  static constexpr std::int64_t kLongest = 512;

  std::int64_t count;
  std::int64_t length;

  // As few as accuracy allows. If that is several, then enough to fill a device that has
  // `processors` when each part makes `tiles` tiles.
  Parts(std::int64_t terms, std::int64_t tiles, std::int64_t processors);
  std::int64_t terms() const { return count * length; }
};

// Multiplies two factors' planes, summing over their terms. The sums are scaled by alpha.
class PlaneProducts {
 public:
  // Takes scratch for planes whose terms are the lines of `a`, and whose lines are those of `b`.
  PlaneProducts(Plan& plan, const Planes& a, const Planes& b, const Parts& parts);

  // Appends the steps that fill `sums`.
  void add_to(Plan& plan) const;
  const Planes& sums() const { return sums_; }

 private:
  Planes a_;
  Planes b_;
  Parts parts_;
  Planes sums_;
  Slot part_sums_;
};

}  // namespace nk::cuda
