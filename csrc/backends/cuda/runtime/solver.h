#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/api/cusolver.h"
#include "backends/cuda/runtime/command.h"

namespace nk::cuda {

// cuSOLVER on one device. It is opened with the first call, so that all else works without it.
class Solver {
 public:
  explicit Solver(const Context& context) : context_(context) {}

  // Appends the workspace that the call needs to `scratch_bytes`. Needs a Context::Scope. Its
  // command may wait for the device, and so refuses to be captured.
  std::unique_ptr<Command> load(const SolverCall& call, std::vector<std::size_t>& scratch_bytes);

 private:
  class Loaded;

  const Context& context_;
  // A handle serves one thread at a time.
  std::mutex mutex_;
  solver::Handle handle_ = nullptr;
  solver::BlasHandle blas_ = nullptr;
  solver::Options options_ = nullptr;
  solver::JacobiOptions jacobi_options_ = nullptr;
};

}  // namespace nk::cuda
