#include "graph/packing.h"

#include <algorithm>
#include <numeric>

#include "core/overlap.h"
#include "graph/subview.h"

namespace nk::graph {
namespace {

// Each piece costs a launch.
constexpr std::size_t kMostPieces = 32;
constexpr std::int64_t kLeastSaving = 4096;

// One evenly spaced run of elements that holds all of the views.
std::optional<Packing> as_one_run(const std::vector<View>& views) {
  const View& first = views.front();
  const std::int64_t item = itemsize(first.dtype);
  Span all = span_of(first);
  std::int64_t step = 0;
  for (const View& view : views) {
    if (itemsize(view.dtype) != item) return std::nullopt;
    const Span span = span_of(view);
    all = {std::min(all.begin, span.begin), std::max(all.end, span.end)};
    step = std::gcd(step, (view.offset - first.offset) / item);
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      if (view.shape[axis] > 1) step = std::gcd(step, view.strides[axis]);
    }
  }
  step = std::max<std::int64_t>(step, 1);
  const std::int64_t count = ceil_div((all.end - all.begin) / item, step);
  return Packing({View{first.block, all.begin, first.dtype, {count}, {step}}});
}

// The largest views, which hold the others.
std::optional<Packing> as_largest_views(const std::vector<View>& views) {
  std::vector<std::pair<std::int64_t, std::size_t>> by_size;
  by_size.reserve(views.size());
  for (std::size_t i = 0; i < views.size(); ++i)
    by_size.emplace_back(-simplified(views[i]).size(), i);
  std::ranges::sort(by_size);

  std::vector<View> pieces;
  for (const auto& [size, i] : by_size) {
    const View& view = views[i];
    if (std::ranges::any_of(pieces,
                            [&](const View& p) { return relocate(view, p, p).has_value(); }))
      continue;
    const View piece = simplified(view);
    if (pieces.size() == kMostPieces || !has_nested_strides(array_of(piece, kCpu, {})))
      return std::nullopt;
    pieces.push_back(piece);
  }
  return Packing(std::move(pieces));
}

}  // namespace

Packing::Packing(std::vector<View> pieces) : pieces_(std::move(pieces)) {
  for (const View& piece : pieces_) {
    const std::int64_t offset = round_up(bytes_, kVectorBytes);
    places_.push_back(
        {piece.block, offset, piece.dtype, piece.shape, contiguous_strides(piece.shape)});
    bytes_ = offset + piece.size() * itemsize(piece.dtype);
  }
}

std::optional<Packing> Packing::of(const std::vector<View>& views, std::int64_t bytes) {
  if (!is_large_enough_to_pack(bytes)) return std::nullopt;
  if (views.empty()) return Packing({});
  std::optional<Packing> best = as_one_run(views);
  if (std::optional<Packing> other = as_largest_views(views);
      other && (!best || other->bytes() < best->bytes())) {
    best = std::move(other);
  }
  return best && best->bytes() <= bytes / 2 ? best : std::nullopt;
}

std::optional<View> Packing::find(const View& view) const {
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    if (std::optional<View> found = relocate(view, pieces_[i], places_[i])) {
      found->block = view.block;
      return found;
    }
  }
  return std::nullopt;
}

bool is_large_enough_to_pack(std::int64_t bytes) { return bytes / 2 >= kLeastSaving; }

std::map<BlockId, std::vector<View>> footprints(const std::vector<Node>& nodes,
                                                const std::function<bool(BlockId)>& wanted) {
  std::map<BlockId, std::vector<View>> found;
  const auto add = [&](const View& view) {
    std::vector<View>& views = found[view.block];
    if (views.empty() || views.back() != view) views.push_back(view);
  };
  for (const Node& node : nodes) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (wanted(node.inputs[i].block)) add(footprint(node, i));
    }
    for (const View& output : node.outputs) {
      if (wanted(output.block)) add(output);
    }
  }
  return found;
}

void use_packed(const Packings& packings, std::vector<Block>& blocks, std::vector<Node>& nodes) {
  if (packings.empty()) return;
  for (const auto& [block, packing] : packings) blocks[block].bytes = packing.bytes();
  for (Node& node : nodes) {
    // An indexed axis is packed with the others, and then given back to the operation.
    const std::optional<IndexedAxis> axis = indexed_axis(node.kind);
    if (axis) node.inputs[axis->input] = footprint(node, axis->input);
    for_each_operand(node, [&](View& view) {
      if (const auto packing = packings.find(view.block); packing != packings.end())
        view = packing->second.find(view).value();
    });
    if (!axis) continue;
    View& source = node.inputs[axis->input];
    set_indexed_stride(node.kind, source.strides.back());
    source.shape.pop_back();
    source.strides.pop_back();
  }
}

bool are_disjoint(const View& a, const View& b) {
  if (!may_overlap(a, b)) return true;
  if (a.shape.empty() || b.shape.empty()) return false;
  // Bands of columns: rows of one pitch, with each band in a part of its own.
  const std::int64_t pitch = a.strides[0] * itemsize(a.dtype);
  if (pitch != b.strides[0] * itemsize(b.dtype)) return false;
  const auto width = [&](const View& v) {
    return span_of(v).end - v.offset - (v.shape[0] - 1) * pitch;
  };
  const std::int64_t distance = ((b.offset - a.offset) % pitch + pitch) % pitch;
  return width(a) <= distance && distance + width(b) <= pitch;
}

}  // namespace nk::graph
