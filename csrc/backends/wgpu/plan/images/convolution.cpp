#include <algorithm>

#include "backends/gpu/depthwise.h"
#include "backends/wgpu/plan/images/convolution_columns.h"
#include "backends/wgpu/plan/images/convolution_tiles.h"
#include "backends/wgpu/plan/images/depthwise.h"
#include "backends/wgpu/plan/images/image_fold.h"
#include "backends/wgpu/plan/images/winograd.h"
#include "backends/wgpu/plan/kernels.h"

namespace nk::wgpu {
namespace {

using Pass = Convolution::Pass;

// Up to this, a tile would take longer to start than the sums take.
constexpr double kFewMultiplies = 1 << 16;
// The narrowest tile, and about how much faster it multiplies than threads that share nothing.
constexpr std::int64_t kNarrowestTile = 16;
constexpr double kTileAdvantage = 6;

ImageFold direct_fold(const Convolution& convolution, const Views& operands) {
  const auto [x, w, y] = gpu::name_operands(convolution.pass, operands);
  if (convolution.pass == Pass::backward_filter) {
    const bool channels_last = is_channels_last(x);
    return {w.shape,
            channels_last ? Dims{2, 3, 0, 1} : Dims{0, 1, 2, 3},
            {y.shape[0], y.shape[2], y.shape[3]},
            !channels_last};
  }
  const View& output = operands[0];
  const std::int64_t channels = operands[1].shape[1] / convolution.groups;
  return {
      output.shape, memory_order(output.shape, output.strides), {channels, w.shape[2], w.shape[3]}};
}

bool prefers_tiles(const Convolution& convolution, const Views& operands, const ImageFold& fold) {
  if (std::ranges::max(convolution.window.stride) > kLongestTiledStride) return false;
  const ProductShape shape = tiled_product(convolution, operands);
  const auto padded = [](std::int64_t extent) {
    return static_cast<double>(round_up(extent, kNarrowestTile));
  };
  const double tiled =
      static_cast<double>(shape.batch) * padded(shape.m) * padded(shape.n) * padded(shape.k);
  const double direct = static_cast<double>(element_count(fold.shape)) *
                        static_cast<double>(element_count(fold.terms));
  return direct > kFewMultiplies && direct * kTileAdvantage > tiled;
}

}  // namespace

void add_steps(Plan& plan, const Convolution& convolution, const Views& operands) {
  const Destination destination{
      operands[0], gpu::broadcast_bias(operands),
      Gemm{.activation = convolution.activation, .accumulate = convolution.accumulate}};
  if (prefers_winograd(plan, convolution, operands))
    return add_winograd(plan, convolution, operands, destination);
  if (prefers_columns(plan, convolution, operands))
    return add_columns(plan, convolution, operands, destination);
  const ImageFold fold = direct_fold(convolution, operands);
  if (fold.is_large() && gpu::is_small_depthwise(convolution, operands))
    return add_depthwise(plan, convolution, operands, destination);
  if (prefers_tiles(convolution, operands, fold))
    return add_tiles(plan, convolution, operands, destination);

  fold.add_sums(plan, destination, [&](Shader& shader) {
    const auto [x, w, y] = gpu::name_operands(convolution.pass, operands);
    const bool fixed = fold.is_large();
    read_tensor(shader, "a", operands[1]);
    read_tensor(shader, "b", operands[2]);
    declare_pair(shader, "stride", convolution.window.stride, fixed);
    declare_pair(shader, "padding", convolution.window.padding, fixed);
    declare_pair(shader, "dilation", convolution.window.dilation, fixed);
    declare_pair(shader, "group_channels", {w.shape[0] / convolution.groups, w.shape[1]}, fixed);
    declare_pair(shader, "image_size", plane(x));
    declare_pair(shader, "result_size", plane(y));
    shader.include("images/convolution_direct.wgsl",
                   {{"forward", digits(convolution.pass == Pass::forward)},
                    {"backward_data", digits(convolution.pass == Pass::backward_data)},
                    {"backward_filter", digits(convolution.pass == Pass::backward_filter)}});
  });
}

}  // namespace nk::wgpu
