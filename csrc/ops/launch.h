#pragma once

#include <utility>

#include "core/array.h"
#include "core/operation.h"

namespace nk {

// Pairs an operation's description with its arguments, and hands both to the device. It checks
// nothing, and the memory of its arrays must outlive it.
class Launch {
 public:
  template <class Kind>
  explicit Launch(Kind&& kind) : operation_{std::forward<Kind>(kind)} {}

  Launch& output(const Array& array);
  Launch& input(const Array& array);
  // Broadcast to `shape`.
  Launch& input(const Array& array, const Dims& shape);
  Launch& scalar(ScalarBits value);

  // Does nothing if the first output is empty.
  void run();

 private:
  void describe_addresses();

  Operation operation_;
  Device device_;
  SmallVector<Buffer, 2> outputs_;
  SmallVector<Buffer, 4> inputs_;
  SmallVector<ScalarBits, 4> scalars_;
};

}  // namespace nk
