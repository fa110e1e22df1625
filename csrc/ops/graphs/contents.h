#pragma once

#include <memory>
#include <span>

#include "graph/record/recorder.h"
#include "ops/graphs/constants.h"

namespace nk {

// Ends a trace. Results that are views, arguments or each other are copied, so that each is fresh.
// With `freeze`, the closed-over memory is declared constant, and copied to the trace's device as
// it is now, or as `constants` first saw it.
graph::Graph finish_trace(graph::Recorder& recorder, std::span<const Array> results, bool freeze,
                          const std::shared_ptr<Constants>& constants = nullptr);

// Packs the captured and constant blocks of which nodes use little. The graph can then be saved and
// compared, but no longer run.
void pack_for_saving(graph::Graph& graph);

// Whether a run writes to closed-over memory or advances a generator.
bool changes_closed_over_state(const graph::Graph& graph);

// The present bytes of a captured or constant block, on the host. Those that no node reads, such as
// the gaps of a strided view, are 0: they belong to the caller's other data.
Array read_contents(const graph::Graph& graph, graph::BlockId block);

}  // namespace nk
