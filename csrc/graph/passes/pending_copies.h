#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/passes/pieces.h"

namespace nk::graph {

// Copies that have been put off, in the hope that their readers can read the sources instead. No
// two have an element of their targets in common, and none reads another's target, so they may be
// made in any order. Making one appends it to the graph's nodes.
class PendingCopies {
 public:
  PendingCopies(Graph& graph, const Setting& setting, PieceReader& reader)
      : graph_(graph), setting_(setting), reader_(reader) {}

  const std::vector<Copy>& all() const { return copies_; }

  // Where the view's values are to be found, the largest piece first. Nothing if boxes cannot say.
  // The pieces point to the copies, until those next change.
  std::optional<Pieces> pieces_of(const View& view) const;

  // Its target must have been through `prepare_to_write`, and its source must not be pending.
  void add(Copy copy);
  // Makes each copy that is chosen, and the others into the same block.
  void make_if(const std::function<bool(const Copy&)>& is_chosen);
  void drop_if(const std::function<bool(const Copy&)>& is_chosen);

  // Makes the copies into a view, so that it can be read where it lies.
  void prepare_to_read(const View& view);
  // Makes the copies that the write would spoil, but not what it `replaces`.
  void prepare_to_write(const View& view, bool replaces);

 private:
  void cut_out(const View& view);
  void make_block(BlockId block);
  std::optional<Node> as_one_kernel(BlockId block);

  Graph& graph_;
  const Setting& setting_;
  PieceReader& reader_;
  std::vector<Copy> copies_;
};

}  // namespace nk::graph
