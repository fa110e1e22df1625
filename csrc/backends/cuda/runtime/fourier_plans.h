#pragma once

#include <memory>
#include <vector>

#include "backends/cuda/runtime/command.h"
#include "core/support/sized_cache.h"

namespace nk::cuda {

// cuFFT on one device. It is opened with the first transform, so that all else works without it.
class FourierPlans {
 public:
  explicit FourierPlans(const Context& context) : context_(context) {}

  // Makes a plan, and appends the workspace that it needs to `scratch_bytes`. Needs a
  // Context::Scope.
  std::unique_ptr<Command> load(const LibraryFourier& fourier,
                                std::vector<std::size_t>& scratch_bytes);

 private:
  class Planned;
  class Loaded;
  // Plans hold code and tables on the device, outside the pool.
  static constexpr std::size_t kMostPlans = 64;
  static constexpr std::size_t kMostBytes = 256 << 20;

  std::shared_ptr<Planned> plan_for(const FourierProblem& problem);

  const Context& context_;
  SizedCache<FourierProblem, Planned> plans_{kMostPlans, kMostBytes};
};

}  // namespace nk::cuda
