#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "core/array.h"

namespace nk {

// A byte of any device's memory, in an order that keeps neighbours together.
struct Address {
  // Positions compare only within one: a device, or on wgpu, which has no addresses, a handle.
  std::uintptr_t space;
  std::intptr_t position;

  auto operator<=>(const Address&) const = default;
};
Address address_of(Device device, Buffer buffer);

struct AddressRange {
  Address start;
  std::int64_t bytes;

  bool meets(const AddressRange& other) const {
    return start.space == other.start.space && bytes > 0 && other.bytes > 0 &&
           start.position < other.start.position + other.bytes &&
           other.start.position < start.position + bytes;
  }
};
// From the lowest element to the highest.
AddressRange range_of(const Array& x);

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
