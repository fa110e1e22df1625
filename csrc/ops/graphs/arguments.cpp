#include "ops/graphs/arguments.h"

#include <algorithm>

#include "core/error.h"
#include "core/overlap.h"
#include "ops/copies.h"
#include "ops/creation.h"

namespace nk {
namespace {

bool lies_as_traced(const graph::Graph& graph, std::span<const Array> arrays,
                    const Regions& found) {
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const graph::View& traced = graph.arguments[i];
    const auto [region, offset] = found.places[i];
    if (region != traced.block || offset != traced.offset ||
        found.regions[region].size() != graph.blocks[region].bytes) {
      return false;
    }
    for (std::size_t axis = 0; axis < traced.shape.size(); ++axis) {
      if (traced.shape[axis] > 1 && traced.strides[axis] != arrays[i].strides()[axis]) return false;
    }
  }
  return true;
}

}  // namespace

ArgumentBlocks::ArgumentBlocks(const graph::Graph& graph, std::span<const Array> arrays,
                               Device device, bool any_is_written)
    : graph_(graph), arrays_(arrays) {
  Regions found = find_regions(arrays);
  const bool is_as_traced = lies_as_traced(graph, arrays, found);
  regions_ = std::move(found.regions);
  if (!is_as_traced) {
    copy_into_traced_layout(device, any_is_written);
  } else if (std::ranges::any_of(regions_, [&](const Array& x) { return x.device() != device; })) {
    for (const Array& region : regions_) copies_.push_back(to_device(region, device));
  }
}

void ArgumentBlocks::copy_into_traced_layout(Device device, bool any_is_written) {
  if (any_is_written && regions_.size() != arrays_.size()) {
    fail<ValueError>(
        "graph: it writes to its arguments, so these must not overlap unless the traced ones did "
        "in the same way; pass copies, or trace it with these");
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const graph::View& traced = graph_.arguments[i];
    if (traced.block != i || overlaps_itself(array_of(traced, device, {}))) {
      fail<ValueError>(
          "graph: array ", i,
          " was traced as a view that overlaps itself or another argument, "
          "so the arguments must lie in memory as they did; trace it again with these");
    }
    const Array& block =
        copies_.emplace_back(empty({graph_.blocks[i].bytes}, DType::uint8, device));
    assign(array_of(traced, device, block.buffer()), to_device(arrays_[i], device), "graph");
  }
}

void ArgumentBlocks::write_back(std::size_t position) const {
  if (copies_.empty()) return;
  const graph::View& view = graph_.arguments[position];
  const Array& block = copies_[view.block];
  const Array& target = arrays_[position];
  assign(target, to_device(array_of(view, block.device(), block.buffer()), target.device()),
         "graph");
}

}  // namespace nk
