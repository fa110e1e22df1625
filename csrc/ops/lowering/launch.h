#pragma once

#include <concepts>
#include <utility>

#include "core/array.h"
#include "core/operations/operation.h"
#include "graph/graph.h"
#include "ops/live/live.h"
#include "ops/value.h"

namespace nk {

// Pairs an operation's description with its arguments, and hands both to the device, to the trace
// being recorded, or to a live call's queue. It checks nothing, and the memory of its arrays must
// outlive it. Outputs are given before inputs.
class Launch {
 public:
  template <std::convertible_to<Operation::Kind> Kind>
  explicit Launch(Kind&& kind) : operation_{std::forward<Kind>(kind)} {}

  Launch& output(const Array& array) { return output(array, array.shape(), array.strides()); }
  Launch& input(const Array& array) { return input(array, array.shape(), array.strides()); }
  // The view with this layout that starts at the array's first element.
  Launch& output(const Array& array, const Dims& shape, const Dims& strides);
  Launch& input(const Array& array, const Dims& shape, const Dims& strides);
  // Broadcast to `shape`.
  Launch& input(const Array& array, const Dims& shape);
  Launch& scalar(const graph::ScalarSource& value);
  // Alpha and beta, in the compute dtype of the output.
  Launch& blend(const Blend& blend);

  // Does nothing if the first output is empty.
  void run();

 private:
  Operation operation_;
  Device device_;
  SmallVector<Buffer, 2> outputs_;
  SmallVector<Buffer, 4> inputs_;
  SmallVector<graph::ScalarSource, 4> scalars_;
  Live* live_ = Live::active();
  // In a live call, of the outputs and then the inputs.
  SmallVector<std::shared_ptr<void>, 6> owners_;
};

}  // namespace nk
