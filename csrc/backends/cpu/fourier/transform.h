#pragma once

#include "backends/cpu/fourier/plan.h"
#include "core/kinds/fourier.h"

namespace nk::cpu {

// Transforms some lines along one axis. No result depends on the number of threads.
class LineTransform {
 public:
  // Only a split method uses more than one thread. For another, up to `neighbours` lines that lie
  // side by side are moved at once.
  LineTransform(const FourierMethod& method, Fourier::Form form, int threads,
                std::int64_t neighbours = 0);

  const FourierMethod& method() const { return method_; }
  // The most lines that `run` takes.
  std::int64_t most_lines() const { return method_.is_split() ? 1 : blocks_ * routines_->lanes; }
  // A multiple of a cache line.
  std::int64_t scratch_bytes() const;

  // The lines of a real operand have no imaginary parts. The output's factors are the scale.
  void run(const FourierPlan& plan, const FourierLines& to, const FourierLines& from,
           std::int64_t lines, std::byte* scratch) const;

 private:
  class Run;

  // Between the rows of the matrix that the sweeps of a split line hand over, in points.
  std::int64_t pitch() const;

  const FourierRoutines* routines_;
  FourierMethod method_;
  Fourier::Form form_;
  int threads_;
  std::int64_t block_bytes_;
  // How many are gathered at once. Each thread has these, and a spare.
  std::int64_t blocks_ = 1;
  // For a split line: its strip, unless it needs none, and that matrix.
  std::int64_t strip_bytes_ = 0;
  std::int64_t matrix_bytes_ = 0;
};

}  // namespace nk::cpu
