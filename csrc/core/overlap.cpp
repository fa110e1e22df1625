#include "core/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <vector>

namespace nk {
namespace {

struct ByteSpan {
  std::intptr_t begin;
  std::intptr_t end;
};

std::intptr_t position(const Array& x) {
  return reinterpret_cast<std::intptr_t>(x.buffer().handle) + x.buffer().offset;
}

ByteSpan span_of(const Array& x) {
  if (x.size() == 0) return {position(x), position(x)};
  const auto [lowest, highest] = reach(x.shape(), x.strides());
  const std::int64_t size = itemsize(x.dtype());
  return {position(x) + lowest * size, position(x) + (highest + 1) * size};
}

// wgpu's handles are not addresses, so positions compare only within one.
bool share_address_space(const Array& a, const Array& b) {
  return a.device() == b.device() &&
         (a.device().kind != DeviceKind::wgpu || a.buffer().handle == b.buffer().handle);
}

}  // namespace

Address address_of(Device device, Buffer buffer) {
  const auto handle = reinterpret_cast<std::intptr_t>(buffer.handle);
  if (device.kind == DeviceKind::wgpu) return {static_cast<std::uintptr_t>(handle), buffer.offset};
  // No handle is this small.
  return {device.is_cpu() ? 0U : 1U + device.index, handle + buffer.offset};
}

AddressRange range_of(const Array& x) {
  const auto [begin, end] = span_of(x);
  Address start = address_of(x.device(), x.buffer());
  start.position += begin - position(x);
  return {start, end - begin};
}

bool may_overlap(const Array& a, const Array& b) {
  if (!share_address_space(a, b) || a.size() == 0 || b.size() == 0) return false;
  const ByteSpan first = span_of(a);
  const ByteSpan second = span_of(b);
  return first.begin < second.end && second.begin < first.end;
}

bool is_same_view(const Array& a, const Array& b) {
  if (!share_address_space(a, b) || position(a) != position(b) || a.dtype() != b.dtype() ||
      a.shape() != b.shape()) {
    return false;
  }
  for (std::size_t axis = 0; axis < a.ndim(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

Regions find_regions(std::span<const Array> arrays) {
  struct Entry {
    std::size_t array;
    ByteSpan span;
  };
  SmallVector<Entry, 8> entries;
  for (std::size_t i = 0; i < arrays.size(); ++i) entries.push_back({i, span_of(arrays[i])});
  std::ranges::sort(entries, {}, [&](const Entry& entry) {
    const Array& x = arrays[entry.array];
    const bool by_handle = x.device().kind == DeviceKind::wgpu;
    return std::tuple(x.size() == 0, x.device(), by_handle ? x.buffer().handle : nullptr,
                      entry.span.begin);
  });

  SmallVector<ByteSpan, 8> runs;
  SmallVector<std::size_t, 8> run_of(arrays.size(), 0);
  const Array* previous = nullptr;
  for (const auto& [i, span] : entries) {
    const Array& x = arrays[i];
    if (previous == nullptr || x.size() == 0 || !share_address_space(*previous, x) ||
        span.begin >= runs.back().end) {
      runs.push_back(span);
    }
    // Offsets within a region are multiples of each array's item size.
    runs.back().begin -= runs.back().begin % itemsize(x.dtype());
    runs.back().end = std::max(runs.back().end, span.end);
    run_of[i] = runs.size() - 1;
    previous = &x;
  }

  Regions found;
  SmallVector<std::size_t, 8> region_of(runs.size(), arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    const ByteSpan run = runs[run_of[i]];
    const std::int64_t offset = position(x) - run.begin;
    std::size_t& region = region_of[run_of[i]];
    if (region == arrays.size()) {
      region = found.regions.size();
      found.regions.emplace_back(x.device(), DType::uint8, Dims{run.end - run.begin}, Dims{1},
                                 Buffer{x.buffer().handle, x.buffer().offset - offset});
    }
    found.places.push_back({region, offset});
  }
  return found;
}

bool has_nested_strides(const Array& x) {
  const Dims order = x.memory_order();
  std::int64_t covered = 0;
  for (std::size_t place = order.size(); place-- > 0;) {
    const std::int64_t extent = x.shape()[order[place]];
    const std::int64_t step = std::abs(x.strides()[order[place]]);
    if (extent > 1 && step <= covered) return false;
    covered += (extent - 1) * step;
  }
  return true;
}

bool overlaps_itself(const Array& x) {
  if (x.size() == 0 || has_nested_strides(x)) return false;
  const auto [lowest, highest] = reach(x.shape(), x.strides());
  if (x.size() > highest - lowest + 1) return true;

  // Only hand-made strides get here, and nothing short of listing the elements decides them.
  std::vector<std::int64_t> offsets{0};
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    const std::size_t count = offsets.size();
    for (std::int64_t index = 1; index < x.shape()[axis]; ++index) {
      for (std::size_t i = 0; i < count; ++i) {
        offsets.push_back(offsets[i] + index * x.strides()[axis]);
      }
    }
  }
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets) != offsets.end();
}

}  // namespace nk
