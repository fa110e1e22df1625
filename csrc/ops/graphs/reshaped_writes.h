#pragma once

#include <map>
#include <vector>

#include "graph/graph.h"

namespace nk {

// A reshape gives a view of some layouts and a copy of others, so whether a write to its result
// reaches an argument depends on that argument's strides. A graph holds no reshapes, only the views
// that came of them, so this finds the writes that nothing else explains. The recorder adds one
// that does nothing for each reshape that is written, since one element alone would not tell.
class ReshapedWrites {
 public:
  // As it was recorded.
  explicit ReshapedWrites(const graph::Graph& graph);

  // Throws a ValueError if the function would not write to `given` as the graph does.
  void check(std::size_t position, const graph::View& traced, const Array& given) const;

 private:
  // A row-major copy that is written, but never read afterwards.
  struct WastedCopy {
    graph::View source;
    graph::View copy;
    graph::View write;
  };

  void find_views(const graph::Graph& graph);
  void find_copies(const graph::Graph& graph);

  // By argument block, the written views that slicing cannot give.
  std::map<graph::BlockId, std::vector<graph::View>> views_;
  std::multimap<graph::BlockId, WastedCopy> copies_;
};

}  // namespace nk
