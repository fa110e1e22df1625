#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/runtime/command.h"
#include "backends/cuda/runtime/cudnn_engines.h"
#include "core/support/lru_cache.h"

namespace nk::cuda {

// cuDNN on one device. It is opened with the first convolution, so that all else works without it.
class Convolutions {
 public:
  explicit Convolutions(const Context& context) : context_(context) {}

  // Chooses an engine, and appends the workspace that it needs to `scratch_bytes`. Needs a
  // Context::Scope. Throws UnsupportedError if the library has none.
  std::unique_ptr<Command> load(const LibraryConvolution& convolution,
                                std::vector<std::size_t>& scratch_bytes);

 private:
  class Loaded;
  static constexpr std::size_t kCapacity = 1024;

  std::shared_ptr<const dnn::Engine> engine_for(const ConvolutionProblem& problem);

  const Context& context_;
  // Neither a handle nor an engine may be used by two threads at once.
  std::mutex mutex_;
  dnn::Handle handle_ = nullptr;
  // A handle has side streams of its own, which a capture holds until it ends.
  dnn::Handle capture_handle_ = nullptr;
  LruCache<ConvolutionProblem, std::shared_ptr<const dnn::Engine>> engines_{kCapacity};
};

}  // namespace nk::cuda
