#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/support/hash.h"
#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"

// Maps whose inputs come in pieces, and what they cost. Costs are in bytes that could be copied in
// the same time.

namespace nk::graph {

struct Copy {
  View target;
  // Unused by a fill.
  View source;
  // Null, or a map of no inputs that gives the value.
  std::shared_ptr<const Node> fill;
  // Whether a later node writes all of the target again.
  bool is_replaced = false;

  // What gives this output of a movable map, if that is a copy or a fill.
  static std::optional<Copy> in(const Node& map, std::size_t output);
  Node node() const;
};

// A part of a view that is read.
struct Piece {
  Box box;
  // Where its values are. For a fill, only the shape and dtype count.
  View source;
  // Null where the view itself has them.
  const Copy* copy = nullptr;
};
using Pieces = std::vector<Piece>;

// False if a copy gathers or transposes, which is better done once than by each reader of the view.
bool run_like(const Pieces& pieces, const View& view);

class PieceReader {
 public:
  PieceReader(Plan& plan, const Setting& setting) : plan_(plan), setting_(setting) {}

  // The map, reading each of its inputs from these pieces.
  Node read(Node map, const std::vector<Pieces>& inputs);

 private:
  View source_of(const Piece& piece);

  Plan& plan_;
  const Setting& setting_;
  // A fill is read from a block of one element.
  std::unordered_map<Node, BlockId, Hash> filled_;
};

std::int64_t launch_bytes(const Setting& setting);
// What a map or an indirect map costs beyond a map. Nothing if it is more than a kernel can take.
std::optional<std::int64_t> extra_bytes(const Node& node, const Setting& setting);

}  // namespace nk::graph
