#include "graph/passes/pending_copies.h"

#include <algorithm>

namespace nk::graph {
namespace {

// These keep long traces linear.
constexpr std::size_t kMostPendingCopies = 96;
constexpr std::size_t kMostPiecesOfAView = 32;

// All of a block, as a dense array that has the copies' axes.
std::optional<View> enclosing_view(const std::vector<const Copy*>& copies, std::int64_t bytes) {
  const View& first = copies[0]->target;
  View whole{first.block, 0, first.dtype, {}, {1}};
  for (const Copy* copy : copies) {
    for (std::size_t axis = 0; axis < copy->target.shape.size(); ++axis) {
      const std::int64_t stride = copy->target.strides[axis];
      if (copy->target.shape[axis] > 1 && std::ranges::count(whole.strides, stride) == 0)
        whole.strides.push_back(stride);
    }
  }
  std::ranges::sort(whole.strides, std::greater{});
  std::int64_t span = bytes / itemsize(first.dtype);
  for (const std::int64_t stride : whole.strides) {
    if (span == 0 || span % stride != 0) return std::nullopt;
    whole.shape.push_back(std::exchange(span, stride) / stride);
  }
  return whole;
}

}  // namespace

std::optional<Pieces> PendingCopies::pieces_of(const View& view) const {
  const View forward = flipped_like(view, view);
  Pieces pieces;
  std::vector<Box> rest{Box::around(view)};
  for (const Copy& copy : copies_) {
    if (copy.target.block != view.block) {
      if (setting_.may_share(copy.target, view)) return std::nullopt;
      continue;
    }
    if (!may_overlap(copy.target, view)) continue;
    const std::optional<Meeting> meeting = meet(forward, copy.target);
    if (!meeting) return std::nullopt;
    if (meeting->is_empty) continue;
    const Box& box = meeting->box;
    pieces.push_back(
        {box, copy.fill ? part_of(forward, box) : meeting->follow(copy.source, box), &copy});
    rest = without(rest, box);
    if (pieces.size() + rest.size() > kMostPiecesOfAView) return std::nullopt;
  }
  if (pieces.empty()) return Pieces{{rest[0], view}};
  for (const Box& box : rest) pieces.push_back({box, part_of(forward, box)});
  for (auto& [box, source, copy] : pieces) {
    source = flipped_like(source, view);
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      if (view.strides[axis] >= 0) continue;
      box.begin[axis] = view.shape[axis] - box.end[axis];
      box.end[axis] = box.begin[axis] + source.shape[axis];
    }
  }
  std::ranges::sort(pieces, std::greater{}, [](const Piece& p) { return p.source.size(); });
  return pieces;
}

void PendingCopies::add(Copy copy) {
  if (copies_.size() >= kMostPendingCopies) make_block(copies_[0].target.block);
  if (!copy.fill) copy.source = flipped_like(copy.source, copy.target);
  copy.target = flipped_like(copy.target, copy.target);
  copies_.push_back(std::move(copy));
}

void PendingCopies::make_if(const std::function<bool(const Copy&)>& is_chosen) {
  std::vector<BlockId> blocks;
  for (const Copy& copy : copies_) {
    if (std::ranges::count(blocks, copy.target.block) == 0 && is_chosen(copy))
      blocks.push_back(copy.target.block);
  }
  for (const BlockId block : blocks) make_block(block);
}

void PendingCopies::drop_if(const std::function<bool(const Copy&)>& is_chosen) {
  std::erase_if(copies_, std::cref(is_chosen));
}

void PendingCopies::prepare_to_read(const View& view) {
  make_if([&](const Copy& copy) { return setting_.may_share(view, copy.target); });
}

void PendingCopies::prepare_to_write(const View& view, bool replaces) {
  if (replaces) cut_out(flipped_like(view, view));
  make_if([&](const Copy& copy) {
    return setting_.may_share(copy.target, view) ||
           (!copy.fill && setting_.may_share(copy.source, view));
  });
}

// Leaves of each copy what lies outside the view, if that saves more than its launches cost.
void PendingCopies::cut_out(const View& view) {
  std::vector<Copy> parts;
  std::erase_if(copies_, [&](const Copy& copy) {
    const std::optional<Meeting> meeting =
        may_overlap(copy.target, view) ? meet(copy.target, view) : std::nullopt;
    if (!meeting || meeting->is_empty) return false;
    const std::vector<Box> rest = without({Box::around(copy.target)}, meeting->box);
    const std::int64_t saved = bytes_of(part_of(copy.target, meeting->box));
    if (rest.size() > 1 && saved < bytes_of(copy.target) / 2) return false;
    if (saved < (std::ssize(rest) - 1) * launch_bytes(setting_)) return false;
    for (const Box& box : rest) {
      Copy& part = parts.emplace_back(copy);
      part.target = part_of(copy.target, box);
      if (!copy.fill) part.source = part_of(copy.source, box);
    }
    return true;
  });
  copies_.insert(copies_.end(), parts.begin(), parts.end());
}

void PendingCopies::make_block(BlockId block) {
  const auto is_ours = [&](const Copy& copy) { return copy.target.block == block; };
  if (std::optional<Node> node = setting_.is_cpu() ? std::nullopt : as_one_kernel(block)) {
    graph_.nodes.push_back(*std::move(node));
  } else {
    for (const Copy& copy : copies_) {
      if (is_ours(copy)) graph_.nodes.push_back(copy.node());
    }
  }
  std::erase_if(copies_, is_ours);
}

// For several copies that together fill the block, as a roll's or a pad's do.
std::optional<Node> PendingCopies::as_one_kernel(BlockId block) {
  std::vector<const Copy*> ours;
  for (const Copy& copy : copies_) {
    if (copy.target.block == block) ours.push_back(&copy);
  }
  if (ours.size() < 2) return std::nullopt;
  const std::optional<View> whole = enclosing_view(ours, graph_.blocks[block].bytes);
  if (!whole || bytes_of(*whole) != graph_.blocks[block].bytes) return std::nullopt;
  const std::optional<Pieces> pieces = pieces_of(*whole);
  if (!pieces || std::ranges::count(*pieces, nullptr, &Piece::copy) != 0 ||
      !run_like(*pieces, *whole)) {
    return std::nullopt;
  }
  Node node = reader_.read(Copy{*whole, *whole}.node(), {*pieces});
  const std::optional<std::int64_t> cost = extra_bytes(node, setting_);
  if (!cost || *cost > (std::ssize(ours) - 1) * launch_bytes(setting_)) return std::nullopt;
  return node;
}

}  // namespace nk::graph
