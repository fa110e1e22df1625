#pragma once

#include <span>
#include <vector>

#include "core/array.h"

namespace nk {

// Whether the spans of memory that two arrays reach intersect. Interleaved views count too.
bool may_overlap(const Array& a, const Array& b);

// Whether each index names the same element in both.
bool is_same_view(const Array& a, const Array& b);

// Whether each axis steps over all that the faster ones reach, as in every view made by slicing.
bool has_nested_strides(const Array& x);
// Whether two indices name one element. Exact.
bool overlaps_itself(const Array& x);

// Arrays sorted into runs of memory: those that may overlap share one.
struct Regions {
  struct Place {
    std::size_t region;
    // In bytes, from the region's start to the array's first element.
    std::int64_t offset;
  };

  // Each run as uint8, in the order of their first arrays. They own nothing.
  std::vector<Array> regions;
  // One for each array.
  std::vector<Place> places;
};
Regions find_regions(std::span<const Array> arrays);

}  // namespace nk
