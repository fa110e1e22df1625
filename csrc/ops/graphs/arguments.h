#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace nk {

// A call's arrays as the argument blocks of a graph on some device: the caller's own memory where
// it lies there as it did in the trace, else copies.
class ArgumentBlocks {
 public:
  // The arrays have the graph's shapes and dtypes, and must outlive this.
  ArgumentBlocks(const graph::Graph& graph, std::span<const Array> arrays, Device device,
                 bool any_is_written);

  // The runs of the caller's memory.
  const std::vector<Array>& regions() const { return regions_; }
  // Argument blocks are a graph's first.
  const std::vector<Array>& blocks() const { return copies_.empty() ? regions_ : copies_; }
  // Gives the caller what a run has written to a copy of that argument.
  void write_back(std::size_t position) const;

 private:
  void copy_into_traced_layout(Device device, bool any_is_written);

  const graph::Graph& graph_;
  std::span<const Array> arrays_;
  std::vector<Array> regions_;
  std::vector<Array> copies_;
};

}  // namespace nk
