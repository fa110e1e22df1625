#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "graph/graph.h"

// A column of a matrix spans nearly all of it. To be saved, frozen or uploaded, such a block is
// packed: the pieces of it that nodes use are laid end to end, without their gaps.

namespace nk::graph {

class Packing {
 public:
  // Views of one block, with nested strides. They may share elements, which are then held twice.
  explicit Packing(std::vector<View> pieces);

  // Pieces that hold all of the views. Nothing unless that saves much of a block of `bytes`.
  static std::optional<Packing> of(const std::vector<View>& views, std::int64_t bytes);

  const std::vector<View>& pieces() const { return pieces_; }
  // Of each piece, in the packed block.
  const std::vector<View>& places() const { return places_; }
  std::int64_t bytes() const { return bytes_; }

  // The view in the packed block, if a piece holds it.
  std::optional<View> find(const View& view) const;

 private:
  std::vector<View> pieces_;
  std::vector<View> places_;
  std::int64_t bytes_ = 0;
};

using Packings = std::map<BlockId, Packing>;

// Whether a block of this size could be worth packing.
bool is_large_enough_to_pack(std::int64_t bytes);

// All that the nodes read or write in each block that is `wanted`.
std::map<BlockId, std::vector<View>> footprints(const std::vector<Node>& nodes,
                                                const std::function<bool(BlockId)>& wanted);

// Makes the nodes use the packed blocks, which hold all of their footprints.
void use_packed(const Packings& packings, std::vector<Block>& blocks, std::vector<Node>& nodes);

// Whether two pieces are sure to share no element.
bool are_disjoint(const View& a, const View& b);

}  // namespace nk::graph
