#pragma once

#include <memory>
#include <vector>

#include "core/support/fork.h"
#include "core/support/lru_cache.h"
#include "graph/live/pattern.h"

namespace nk::graph {

// What the live calls of one function have planned on one device. Several threads may use it.
class Plans {
 public:
  // When a stretch is fused: once its pattern has come before or its work repays planning at once,
  // or from the first time.
  enum class When : std::uint8_t { worthwhile, always };

  explicit Plans(Context& context, When when = When::worthwhile) : context_(context), when_(when) {}

  Context& context() const { return context_; }
  std::shared_ptr<const Description> describe(const Operation& operation);
  // Runs a stretch, and gives the number of kernels. Its surviving memory must have been locked.
  std::size_t run(Stretch& stretch, const Pattern& pattern);

 private:
  struct Fused;
  static constexpr std::size_t kMostDescriptions = 8192;
  static constexpr std::size_t kMostPatterns = 4096;
  // In all the patterns together, which bounds their memory.
  static constexpr std::size_t kMostOperations = 1 << 15;

  std::shared_ptr<Fused> plan_for(const Stretch& stretch, const Pattern& pattern);

  Context& context_;
  When when_;
  ForkSafeMutex mutex_;
  std::size_t operations_ = 0;
  LruCache<Operation, std::shared_ptr<const Description>> descriptions_{kMostDescriptions};
  // Null for a pattern that has come only once.
  LruCache<std::vector<std::int64_t>, std::shared_ptr<Fused>> plans_{kMostPatterns};
};

}  // namespace nk::graph
