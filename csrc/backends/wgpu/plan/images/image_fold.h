#pragma once

#include <functional>

#include "backends/wgpu/plan/images/images.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {

// The kernel of kernels_wgsl/images/fold.wgsl, which folds a box of terms for each output.
struct ImageFold {
  // The output's four axes, and the order in which threads take them, slowest first.
  Dims shape;
  Dims order;
  // The three axes of the terms.
  Dims terms;
  // Whether neighbouring terms lie closer in memory than those of neighbouring outputs.
  bool terms_are_adjacent = false;

  // Whether the work pays for a pipeline with the window in its source.
  bool is_large() const;

  // Adds up the terms. `declare_terms` declares what kernels_wgsl/images/sum.wgsl asks for.
  void add_sums(Plan& plan, const Destination& destination,
                const std::function<void(Shader&)>& declare_terms) const;

  // Ends a shader that has declared a fold of another kind. One team takes all of an output's
  // terms.
  void dispatch_whole(Shader& shader, const Context& context) const;

 private:
  Team choose_team(const Context& context) const;
  void dispatch(Shader& shader, const Team& team, std::int64_t chunk) const;
};

}  // namespace nk::wgpu
