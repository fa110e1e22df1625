#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {

// The threads of a workgroup that work on one row together. See kernels_wgsl/teams/team.wgsl.
struct Team {
  // A power of two, at most kWorkgroupSize.
  std::int64_t size;
  // Whether neighbouring threads belong to different teams. That suits rows that are columns in
  // memory.
  bool interleaved;

  std::int64_t per_workgroup() const { return kWorkgroupSize / size; }

  // Declares `team_place`. Teams that will be combined through subgroups must say so here too.
  void declare(Shader& shader, bool subgroups) const {
    shader.parameter("team_size", size);
    shader.parameter("member_distance", interleaved ? per_workgroup() : 1);
    shader.parameter("member_shift", interleaved ? log2_above(per_workgroup()) : 0);
    shader.parameter("team_shift", interleaved ? 0 : log2_above(size));
    shader.parameter("teams", per_workgroup());
    shader.include("teams/invocation.wgsl", {{"subgroups", digits(subgroups)}});
    shader.include("teams/team.wgsl", {{"subgroups", digits(subgroups)}});
  }

  // Declares `team_<combine>`, which folds a `Value` over the team. With subgroups, the kernel
  // supplies `shuffle_<Value>`, unless the library has it.
  static void declare_fold(Shader& shader, const std::string& combine, const std::string& value,
                           bool subgroups) {
    shader.include("teams/team_fold.wgsl",
                   {{"combine", combine}, {"Value", value}, {"subgroups", digits(subgroups)}});
  }
};

}  // namespace nk::wgpu
