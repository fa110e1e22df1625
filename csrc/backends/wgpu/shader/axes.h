#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "backends/wgpu/shader/shader.h"

namespace nk::wgpu {

inline constexpr std::int64_t kWorkgroupSize = 256;

// Below this many elements the launch costs more than the work, so kernels take their most general
// form, which compiles quickly and serves every layout.
inline constexpr std::int64_t kSmallWork = 4096;

// The exponent of the smallest power of two that is at least `value`.
int log2_above(std::int64_t value);

// How many elements of the widest of `views` fill a vector.
std::int64_t vector_lanes(std::span<const View> views);

// Whether a thread that takes `lanes` positions along axes [first, last) of the view, from a
// multiple of `lanes`, finds them in whole, aligned words.
bool is_packed(const View& view, std::size_t first, std::size_t last, std::int64_t lanes);

// Some consecutive axes that a step's operands share, walked by row-major position.
class Axes {
 public:
  // Axes [first, last) of `shape`. Declares `params.<name>_count`. Padding up to `least_rank` axes
  // lets lower ranks share a pipeline.
  Axes(Shader& shader, std::string name, const Dims& shape, std::size_t first, std::size_t last,
       std::size_t least_rank = 1);

  // Declares `<name>_<operand>(position)`, the view's offset at a position along these axes.
  void locate(const std::string& operand, const View& view);

  // As `locate` with Shader's `read` and `write`, for a thread that takes `lanes` positions from a
  // multiple of `lanes`. Also declare the functions of kernels_wgsl/access/lanes.wgsl. Lanes past
  // the last position read unspecified values, and must not be written.
  void read(const std::string& operand, const View& view, std::int64_t lanes);
  void write(const std::string& operand, const View& view, std::int64_t lanes);

 private:
  // Returns the lanes that one access can cover: all, or 1.
  std::int64_t declare_lanes(const std::string& operand, const View& view, std::int64_t lanes);
  Dims own(const Dims& values, std::int64_t padding) const;

  Shader& shader_;
  std::string name_;
  std::size_t first_;
  std::size_t last_;
  std::size_t rank_;
  Dims extents_;
};

}  // namespace nk::wgpu
