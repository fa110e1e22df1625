#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/api/cublaslt.h"
#include "backends/cuda/runtime/command.h"

namespace nk::cuda {

// cuBLASLt on one device. It is opened with the first product, so that all else works without it.
class Blas {
 public:
  explicit Blas(const Context& context) : context_(context) {}

  // Chooses an algorithm, and appends the workspace that it needs to `scratch_bytes`. Needs a
  // Context::Scope. Throws UnsupportedError if the library has none.
  std::unique_ptr<Command> load(LibraryProduct product, std::vector<std::size_t>& scratch_bytes);

 private:
  const Context& context_;
  std::mutex mutex_;
  lt::Handle handle_ = nullptr;
};

}  // namespace nk::cuda
