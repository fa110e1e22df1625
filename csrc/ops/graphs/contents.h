#pragma once

#include <span>

#include "graph/recorder.h"

namespace nk {

// Ends a trace. Results that are views, arguments or each other are copied, so that each is fresh.
// With `freeze`, the closed-over memory is copied as it is now, and declared constant.
graph::Graph finish_trace(graph::Recorder& recorder, std::span<const Array> results, bool freeze);

// Whether a run writes to closed-over memory or advances a generator.
bool changes_closed_over_state(const graph::Graph& graph);

// The present bytes of a captured or constant block, on the host. Those that no node reads, such as
// the gaps of a strided view, are 0: they belong to the caller's other data.
Array read_contents(const graph::Graph& graph, graph::BlockId block);

}  // namespace nk
