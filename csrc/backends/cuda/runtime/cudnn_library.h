#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/runtime/command.h"
#include "backends/cuda/runtime/cudnn_engines.h"
#include "core/support/lru_cache.h"

namespace nk::cuda {

// cuDNN on one device. It is opened when first needed, so that all else works without it.
class Cudnn {
 public:
  explicit Cudnn(const Context& context) : context_(context) {}

  // Each chooses an engine, and appends the workspace that it needs to `scratch_bytes`. They need a
  // Context::Scope, and throw UnsupportedError if the library has no engine.
  std::unique_ptr<Command> load(const LibraryConvolution& convolution,
                                std::vector<std::size_t>& scratch_bytes);
  // A library that is absent or too old gives UnsupportedError too, since we have kernels for this.
  std::unique_ptr<Command> load(const LibraryAttention& attention,
                                std::vector<std::size_t>& scratch_bytes);

 private:
  class Loaded;
  using SharedEngine = std::shared_ptr<const dnn::Engine>;
  static constexpr std::size_t kCapacity = 1024;

  template <class Problem>
  SharedEngine engine_for(const Problem& problem, LruCache<Problem, SharedEngine>& cache,
                          const std::function<dnn::Engine()>& choose);

  const Context& context_;
  // Neither a handle nor an engine may be used by two threads at once.
  std::mutex mutex_;
  dnn::Handle handle_ = nullptr;
  // A handle has side streams of its own, which a capture holds until it ends.
  dnn::Handle capture_handle_ = nullptr;
  LruCache<ConvolutionProblem, SharedEngine> convolutions_{kCapacity};
  LruCache<AttentionProblem, SharedEngine> attentions_{kCapacity};
};

}  // namespace nk::cuda
