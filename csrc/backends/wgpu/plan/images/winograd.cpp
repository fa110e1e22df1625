#include "backends/wgpu/plan/images/winograd.h"

#include <algorithm>
#include <array>

#include "backends/gpu/winograd.h"
#include "backends/wgpu/plan/products/gemm.h"
#include "backends/wgpu/plan/products/gemm_tile.h"
#include "backends/wgpu/shader/axes.h"
#include "core/support/text.h"

namespace nk::wgpu {
namespace {

namespace winograd = gpu::winograd;
using Pass = Convolution::Pass;
using winograd::kPlanes;
using winograd::Tiles;

// Both sides of a plane are whole vectors, so that the product can load them.
constexpr std::int64_t kLanes = 4;
// Less work does not pay for the further steps.
constexpr double kFewestWinogradMultiplies = 1 << 22;
// About what a card multiplies in the time that it takes to move a float.
constexpr double kMultipliesPerMove = 12;
// How much longer a product takes when it gathers its operand from an image.
constexpr double kGatheringCost = 1.6;

// Applied down the columns of a tile, and then along its rows.
struct Transform {
  std::size_t from;
  std::size_t to;
  // `to` rows of `from`.
  std::string matrix;
};

Transform transform_of(const Tiles& tiles, bool is_output) {
  Transform transform{static_cast<std::size_t>(tiles.side), winograd::kPoints, {}};
  if (is_output) std::swap(transform.from, transform.to);
  winograd::visit_matrix(tiles.side, [&](const auto& matrix) {
    for (std::size_t i = 0; i < transform.to; ++i) {
      for (std::size_t j = 0; j < transform.from; ++j) {
        transform.matrix += text(static_cast<float>(is_output ? matrix[j][i] : matrix[i][j]), ",");
      }
    }
  });
  return transform;
}

std::int64_t padded_channels(const Tiles& tiles) { return round_up(tiles.channels(), kLanes); }
std::int64_t padded_count(const Tiles& tiles) { return round_up(tiles.count(), kLanes); }

// How many tiles' planes fit in `bytes`.
std::int64_t tiles_in(std::size_t bytes, const Tiles& tiles) {
  const auto floats = static_cast<std::int64_t>(bytes / sizeof(float));
  return floats / kPlanes / padded_channels(tiles) / kLanes * kLanes;
}

// The tiles in each of the fewest equal slabs.
std::int64_t slab_tiles(const Plan& plan, const winograd::Tiling& tiling) {
  const std::int64_t count = padded_count(tiling.pixels);
  const std::size_t room = most_staged_bytes(plan);
  const std::int64_t most =
      std::max(std::min(tiles_in(room, tiling.image), tiles_in(room, tiling.pixels)), kLanes);
  return round_up(ceil_div(count, ceil_div(count, most)), kLanes);
}

class WinogradEmitter final : public winograd::Emitter {
 public:
  WinogradEmitter(Plan& plan, Pass pass, const winograd::Tiling& tiling,
                  const Destination& destination)
      : plan_(plan),
        pass_(pass),
        tiling_(tiling),
        destination_(destination),
        slab_(slab_tiles(plan, tiling)),
        blocks_{add_block(tiling.image, slab_), add_block(tiling.pixels, slab_),
                add_block(tiling.taps, padded_count(tiling.taps))} {}

  std::int64_t slab() const override { return slab_; }
  bool accumulates_products() const override { return true; }

  void add_input_transform(Role role, std::int64_t first) override {
    Shader shader(plan_);
    shader.read("tensor", tiling_.of(role).tensor);
    shader.write("planes", planes(role, first));
    dispatch(shader, role, first, false);
  }

  void add_products(std::int64_t first) override {
    const View image = planes(Role::image, first);
    const View pixels = planes(Role::pixels, first);
    const View taps = planes(Role::taps, first);
    if (pass_ == Pass::backward_filter) {
      add_product(plan_, {.output = taps, .continues = first > 0}, transposed(pixels), image);
    } else {
      add_product(plan_, {pixels}, image, pass_ == Pass::forward ? transposed(taps) : taps);
    }
  }

  void add_output_transform(Role role, std::int64_t first) override {
    const View& tensor = tiling_.of(role).tensor;
    Shader shader(plan_);
    shader.read("planes", planes(role, first));
    shader.write("tensor", tensor,
                 declare_quads(shader, "tensor", tensor.dtype, 1, has_packed_rows(tensor)));
    if (destination_.bias) read_tensor(shader, "bias", *destination_.bias);
    destination_.declare_finish(shader);
    dispatch(shader, role, first, true);
  }

 private:
  View add_block(const Tiles& tiles, std::int64_t count) {
    return plan_.add_scratch(DType::float32, {kPlanes, count, padded_channels(tiles)});
  }

  // Threads take a plane in its order, so that follows the tensor's.
  bool has_channels_last(Role role) const {
    return role == Role::taps || is_channels_last(tiling_.of(role).tensor);
  }

  // As (plane, tile, channel).
  View planes(Role role, std::int64_t first) const {
    View view = blocks_[static_cast<std::size_t>(role)];
    if (role != Role::taps) view.shape[1] = std::min(slab_, padded_count(tiling_.pixels) - first);
    view.strides =
        dense_strides(view.shape, has_channels_last(role) ? Dims{0, 1, 2} : Dims{0, 2, 1});
    return view;
  }

  void dispatch(Shader& shader, Role role, std::int64_t first, bool is_output) const {
    const Tiles& tiles = tiling_.of(role);
    const Transform transform = transform_of(tiles, is_output);
    const Dims shape = planes(role, first).shape;
    const bool channels_last = has_channels_last(role);
    declare_tensor(shader, "tensor", tiles.tensor);
    declare_pair(shader, "tensor_size", plane(tiles.tensor));
    declare_pair(shader, "tiles", tiles.grid);
    declare_pair(shader, "origin", tiles.origin);
    shader.parameter("images", tiles.tensor.shape[0]);
    shader.parameter("channels", tiles.channels());
    shader.parameter("first_tile", role == Role::taps ? 0 : first);
    shader.parameter("plane_size", shape[1] * shape[2]);
    shader.parameter("plane_width", shape[channels_last ? 2 : 1]);
    shader.include("images/winograd.wgsl",
                   {{"from", text(transform.from)},
                    {"to", text(transform.to)},
                    {"matrix", transform.matrix},
                    {"axes", channels_last ? "xy" : "yx"},
                    {"flipped", digits(role == Role::taps && pass_ == Pass::backward_data)},
                    {"is_input", digits(!is_output)},
                    {"biased", digits(is_output && destination_.bias)},
                    {"accumulate", digits(is_output && destination_.accumulates())}});
    shader.dispatch(ceil_div(shape[1] * shape[2], kWorkgroupSize));
  }

  Plan& plan_;
  Pass pass_;
  const winograd::Tiling& tiling_;
  const Destination& destination_;
  std::int64_t slab_;
  // The planes of each role.
  std::array<View, 3> blocks_;
};

}  // namespace

bool prefers_winograd(const Plan& plan, const Convolution& convolution, const Views& operands) {
  const auto [x, w, y] = gpu::name_operands(convolution.pass, operands);
  if (!winograd::applies(convolution, operands) || compute_dtype(x.dtype) != DType::float32) {
    return false;
  }
  const auto [image, pixels, taps] = winograd::tiling_of(convolution, operands);
  if (padded_count(taps) > tiles_in(plan.runtime.largest_block(), taps) || !fits_a_block(plan, x) ||
      !fits_a_block(plan, y)) {
    return false;
  }

  // Each plane is written and read once. Times are in multiply-adds.
  const auto tiles = static_cast<double>(padded_count(pixels));
  const auto pairs = static_cast<double>(padded_count(taps) * padded_channels(taps));
  const double plane_floats =
      tiles * static_cast<double>(padded_channels(image) + padded_channels(pixels)) + pairs;
  const double direct = static_cast<double>(element_count(y.shape)) *
                        static_cast<double>(w.shape[1] * w.shape[2] * w.shape[3]);
  return direct >= kFewestWinogradMultiplies &&
         kPlanes * (tiles * pairs + 2 * plane_floats * kMultipliesPerMove) <
             kGatheringCost * direct;
}

void add_winograd(Plan& plan, const Convolution& convolution, const Views& operands,
                  const Destination& destination) {
  const winograd::Tiling tiling = winograd::tiling_of(convolution, operands);
  WinogradEmitter emitter(plan, convolution.pass, tiling, destination);
  winograd::add_steps(convolution.pass, tiling, emitter);
}

}  // namespace nk::wgpu
