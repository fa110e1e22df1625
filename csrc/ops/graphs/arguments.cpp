#include "ops/graphs/arguments.h"

#include <algorithm>

#include "core/overlap.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/graphs/block_copies.h"

namespace nk {
namespace {

bool has_traced_strides(const Array& x, const graph::View& traced) {
  for (std::size_t axis = 0; axis < traced.shape.size(); ++axis) {
    if (traced.shape[axis] > 1 && traced.strides[axis] != x.strides()[axis]) return false;
  }
  return true;
}

[[noreturn]] void refuse_overlap(const Boundary::Use& a, const Boundary::Use& b) {
  if (a.captured != nullptr || b.captured != nullptr) {
    fail<ValueError>(
        "graph: an argument shares memory with an array that the function closes over, and one "
        "of the two is written; reach that memory in one way only");
  }
  fail<ValueError>("graph: arrays ", a.arguments[0], " and ", b.arguments[0],
                   " overlap and one is written, but the traced ones did not overlap; pass copies, "
                   "or trace it with these");
}

}  // namespace

ArgumentBlocks::ArgumentBlocks(const Boundary& boundary, std::span<const Array> arrays,
                               Device device, std::span<Buffer> blocks)
    : boundary_(boundary), graph_(boundary.graph()), arrays_(arrays) {
  // Also for arrays that no node touches, since the write may have gone to a copy and been dropped.
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const graph::View& traced = graph_.arguments[i];
    if (traced.shape.size() > 1 && !has_traced_strides(arrays[i], traced) && traced.size() > 0)
      boundary.reshaped_writes().check(i, traced, arrays[i]);
  }
  for (const Use& use : boundary.uses()) {
    const bool is_as_traced = lies_as_traced(use);
    if (is_as_traced && first_array(use).device() == device) {
      blocks[use.block] =
          use.captured != nullptr ? use.captured->buffer() : start_of(use.arguments[0]);
      continue;
    }
    copies_.push_back(is_as_traced ? upload(use, device) : copy_into_traced_layout(use, device));
    blocks[use.block] = copies_.back().block.buffer();
    if (copies_.back().packed != nullptr) packed_blocks_.push_back(use.block);
  }
  if (boundary.writes_any() && boundary.uses().size() > 1) check_apart();
}

const Array& ArgumentBlocks::first_array(const Use& use) const {
  return use.captured != nullptr ? *use.captured : arrays_[use.arguments[0]];
}

// Where that argument's block starts, if it lies as traced.
Buffer ArgumentBlocks::start_of(std::size_t position) const {
  const Buffer first = arrays_[position].buffer();
  return {first.handle, first.offset - graph_.arguments[position].offset};
}

// The caller's memory as the block, given that it lies as traced.
Array ArgumentBlocks::region_of(const Use& use) const {
  if (use.captured != nullptr) return *use.captured;
  return {first_array(use).device(),
          DType::uint8,
          {graph_.blocks[use.block].bytes},
          {1},
          start_of(use.arguments[0])};
}

bool ArgumentBlocks::lies_as_traced(const Use& use) const {
  if (use.captured != nullptr) return true;
  if (!use.is_spanned) return false;
  const std::uint32_t first = use.arguments[0];
  for (const std::uint32_t position : use.arguments) {
    const Array& x = arrays_[position];
    if (!has_traced_strides(x, graph_.arguments[position])) return false;
    if (position != first && address_of(x.device(), start_of(position)) !=
                                 address_of(arrays_[first].device(), start_of(first))) {
      return false;
    }
  }
  return true;
}

// The passes took different blocks for different memory, which matters where one is written.
void ArgumentBlocks::check_apart() const {
  struct Entry {
    AddressRange range;
    const Use* use;
  };
  const auto entry_of = [&](const Use& use) {
    return Entry{use.arguments.size() > 1 ? range_of(region_of(use)) : range_of(first_array(use)),
                 &use};
  };
  const auto start = [](const Entry& entry) -> const Address& { return entry.range.start; };
  SmallVector<Entry, 8> written;
  for (const Use& use : boundary_.uses()) {
    if (use.is_written) written.push_back(entry_of(use));
  }
  std::ranges::sort(written, {}, start);
  const auto check = [](const Entry& a, const Entry& b) {
    if (a.range.meets(b.range)) refuse_overlap(*a.use, *b.use);
  };
  for (std::size_t i = 1; i < written.size(); ++i) check(written[i - 1], written[i]);
  for (const Use& use : boundary_.uses()) {
    if (use.is_written) continue;
    const Entry read = entry_of(use);
    const Entry* next = std::ranges::lower_bound(written, read.range.start, {}, start);
    if (next != written.end()) check(read, *next);
    if (next != written.begin()) check(next[-1], read);
  }
}

ArgumentBlocks::Copy ArgumentBlocks::upload(const Use& use, Device device) const {
  const Boundary::Packed* packed = boundary_.packed(use.block);
  const Array region = region_of(use);
  return {&use, packed, true,
          to_device(packed != nullptr ? pack(region, packed->packing) : region, device)};
}

ArgumentBlocks::Copy ArgumentBlocks::copy_into_traced_layout(const Use& use, Device device) const {
  const std::uint32_t position = use.arguments[0];
  const graph::View& traced = graph_.arguments[position];
  if (use.arguments.size() > 1 || overlaps_itself(array_of(traced, device, {}))) {
    fail<ValueError>("graph: array ", position,
                     " was traced as a view that overlaps itself or another argument, "
                     "so the arguments must lie in memory as they did; trace it again with these");
  }
  const Array& given = arrays_[position];
  const Boundary::Packed* packed = boundary_.packed(use.block);
  // Only a packing of the whole argument will do, and of that alone.
  const std::optional<graph::View> place =
      packed != nullptr && packed->packing.pieces().size() == 1 && given.size() > 0
          ? packed->packing.find(traced)
          : std::nullopt;
  Array block = new_block(place ? packed->packing.bytes() : graph_.blocks[use.block].bytes, device);
  assign(array_of(place.value_or(traced), device, block.buffer()), to_device(given, device),
         "graph");
  return {&use, place ? packed : nullptr, false, std::move(block)};
}

void ArgumentBlocks::write_back() const {
  for (const auto& [use, packed, is_as_traced, block] : copies_) {
    if (!use->is_written) continue;
    if (packed != nullptr && is_as_traced) {
      const Array region = region_of(*use);
      const Array values = to_device(block, region.device());
      for (const graph::View& view : packed->written)
        copy_view(region, view, values, packed->packing.find(view).value());
      continue;
    }
    for (const std::uint32_t position : use->arguments) {
      if (!boundary_.writes_argument(position) || !arrays_[position].writable()) continue;
      const graph::View& traced = graph_.arguments[position];
      const graph::View view = packed != nullptr ? packed->packing.find(traced).value() : traced;
      const Array& target = arrays_[position];
      assign(target, to_device(array_of(view, block.device(), block.buffer()), target.device()),
             "graph");
    }
  }
}

}  // namespace nk
