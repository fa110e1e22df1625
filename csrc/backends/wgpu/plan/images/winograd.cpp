#include "backends/wgpu/plan/images/winograd.h"

#include <algorithm>

#include "backends/gpu/winograd_matrices.h"
#include "backends/wgpu/plan/products/gemm.h"
#include "backends/wgpu/plan/products/gemm_tile.h"
#include "backends/wgpu/shader/axes.h"
#include "core/support/text.h"

namespace nk::wgpu {
namespace {

using Pass = Convolution::Pass;

constexpr std::int64_t kPlanes = winograd::kPoints * winograd::kPoints;
constexpr std::int64_t kTilePixels = winograd::kTilePixels;
// Both sides of a plane are whole vectors, so that the product can load them.
constexpr std::int64_t kLanes = 4;
// Less work does not pay for the further steps.
constexpr double kFewestWinogradMultiplies = 1 << 22;
// About what a card multiplies in the time that it takes to move a float.
constexpr double kMultipliesPerMove = 12;
// How much longer a tile takes when it gathers its operand from an image.
constexpr double kGatheringCost = 1.6;

// Applied down the columns of a tile, and then along its rows.
struct Transform {
  std::size_t from;
  std::size_t to;
  // `to` rows of `from`.
  std::string matrix;
};

template <std::size_t kSide>
Transform transform_of(const winograd::Matrix<kSide>& matrix, bool is_output) {
  Transform transform{kSide, winograd::kPoints, {}};
  if (is_output) std::swap(transform.from, transform.to);
  for (std::size_t i = 0; i < transform.to; ++i) {
    for (std::size_t j = 0; j < transform.from; ++j) {
      transform.matrix += text(static_cast<float>(is_output ? matrix[j][i] : matrix[i][j]), ",");
    }
  }
  return transform;
}

// A tensor cut into tiles, and the block for the planes of a run of them.
struct Planes {
  View tensor;
  // Down and across one image. A filter is an image of one tile.
  Pair tiles{1, 1};
  // The place of the first tile's corner.
  Pair origin{0, 0};
  bool flipped = false;
  // Threads take a plane in its order, so that follows the tensor's.
  bool channels_last = true;
  View block = {};
  std::int64_t first_tile = 0;
  std::int64_t run = 0;

  std::int64_t channels() const { return round_up(tensor.shape[1], kLanes); }
  std::int64_t tile_count() const {
    return round_up(tensor.shape[0] * tiles[0] * tiles[1], kLanes);
  }
  std::int64_t tiles_in(std::size_t bytes) const {
    return static_cast<std::int64_t>(bytes / sizeof(float)) / kPlanes / channels() / kLanes *
           kLanes;
  }

  void reserve(Plan& plan, std::int64_t longest_run) {
    run = longest_run;
    block = plan.add_scratch(DType::float32, {kPlanes, run, channels()});
  }
  void start_run(std::int64_t first) {
    first_tile = first;
    run = std::min(block.shape[1], tile_count() - first);
  }

  // As (plane, tile, channel).
  View planes() const {
    View view = block;
    view.shape[1] = run;
    view.strides = dense_strides(view.shape, channels_last ? Dims{0, 1, 2} : Dims{0, 2, 1});
    return view;
  }

  void dispatch(Shader& shader, const Transform& transform, const Destination* destination) const {
    declare_tensor(shader, "tensor", tensor);
    declare_pair(shader, "tensor_size", plane(tensor));
    declare_pair(shader, "tiles", tiles);
    declare_pair(shader, "origin", origin);
    shader.parameter("images", tensor.shape[0]);
    shader.parameter("channels", tensor.shape[1]);
    shader.parameter("first_tile", first_tile);
    shader.parameter("plane_size", run * channels());
    shader.parameter("plane_width", channels_last ? channels() : run);
    shader.include("images/winograd.wgsl",
                   {{"from", text(transform.from)},
                    {"to", text(transform.to)},
                    {"matrix", transform.matrix},
                    {"axes", channels_last ? "xy" : "yx"},
                    {"flipped", digits(flipped)},
                    {"is_input", digits(destination == nullptr)},
                    {"biased", digits(destination && destination->bias)},
                    {"accumulate", digits(destination && destination->accumulates())}});
    shader.dispatch(ceil_div(run * channels(), kWorkgroupSize));
  }

  template <std::size_t kSide>
  void add_input_transform(Plan& plan, const winograd::Matrix<kSide>& matrix) const {
    Shader shader(plan);
    shader.read("tensor", tensor);
    shader.write("planes", block);
    dispatch(shader, transform_of(matrix, false), nullptr);
  }

  template <std::size_t kSide>
  void add_output_transform(Plan& plan, const winograd::Matrix<kSide>& matrix,
                            const Destination& destination) const {
    Shader shader(plan);
    shader.read("planes", block);
    shader.write("tensor", tensor,
                 declare_quads(shader, "tensor", tensor.dtype, 1, has_packed_rows(tensor)));
    if (destination.bias) read_tensor(shader, "bias", *destination.bias);
    destination.declare_finish(shader);
    dispatch(shader, transform_of(matrix, true), &destination);
  }
};

// The data gradient is a convolution of dy with flipped filters, whose `image` is dy.
struct Operands {
  Operands(const Plan& plan, const Convolution& convolution) {
    const auto [x, w, y] = name_operands(plan, convolution.pass);
    const bool backward_data = convolution.pass == Pass::backward_data;
    image.tensor = backward_data ? y : x;
    pixels.tensor = backward_data ? x : y;
    taps.tensor = w;
    taps.flipped = backward_data;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      image.tiles[axis] = pixels.tiles[axis] = ceil_div(plane(pixels.tensor)[axis], kTilePixels);
      const std::int64_t padding = convolution.window.padding[axis];
      image.origin[axis] = backward_data ? padding - 2 : -padding;
    }
    image.channels_last = is_channels_last(image.tensor);
    pixels.channels_last = is_channels_last(pixels.tensor);
  }

  Planes image, pixels, taps;
};

}  // namespace

bool prefers_winograd(const Plan& plan, const Convolution& convolution) {
  const auto [x, w, y] = name_operands(plan, convolution.pass);
  const Window& window = convolution.window;
  if (plane(w) != Pair{3, 3} || window.stride != Pair{1, 1} || window.dilation != Pair{1, 1} ||
      convolution.groups != 1 || compute_dtype(x.dtype) != DType::float32) {
    return false;
  }
  const auto [image, pixels, taps] = Operands(plan, convolution);
  if (taps.tile_count() > taps.tiles_in(plan.runtime.largest_block()) || !fits_a_block(plan, x) ||
      !fits_a_block(plan, y)) {
    return false;
  }

  // Each plane is written and read once. Times are in multiply-adds.
  const auto tiles = static_cast<double>(pixels.tile_count());
  const auto pairs = static_cast<double>(taps.tile_count() * taps.channels());
  const double plane_floats =
      tiles * static_cast<double>(image.channels() + pixels.channels()) + pairs;
  const double direct = static_cast<double>(element_count(y.shape)) *
                        static_cast<double>(w.shape[1] * w.shape[2] * w.shape[3]);
  return direct >= kFewestWinogradMultiplies &&
         kPlanes * (tiles * pairs + 2 * plane_floats * kMultipliesPerMove) <
             kGatheringCost * direct;
}

void add_winograd(Plan& plan, const Convolution& convolution, const Destination& destination) {
  auto [image, pixels, taps] = Operands(plan, convolution);
  const std::int64_t tiles = pixels.tile_count();
  const std::size_t room = most_staged_bytes(plan);
  const std::int64_t longest_run =
      std::max(std::min(image.tiles_in(room), pixels.tiles_in(room)), kLanes);
  const std::int64_t run = round_up(ceil_div(tiles, ceil_div(tiles, longest_run)), kLanes);
  image.reserve(plan, run);
  pixels.reserve(plan, run);
  taps.reserve(plan, taps.tile_count());

  const bool backward_filter = convolution.pass == Pass::backward_filter;
  if (!backward_filter) taps.add_input_transform(plan, winograd::kTaps);
  for (std::int64_t first = 0; first < tiles; first += run) {
    image.start_run(first);
    pixels.start_run(first);
    image.add_input_transform(plan, winograd::kImage);
    if (backward_filter) {
      pixels.add_input_transform(plan, winograd::kPixels);
      add_product(plan, {.output = taps.planes(), .continues = first > 0},
                  transposed(pixels.planes()), image.planes());
    } else {
      add_product(plan, {pixels.planes()}, image.planes(),
                  convolution.pass == Pass::forward ? transposed(taps.planes()) : taps.planes());
      pixels.add_output_transform(plan, winograd::kPixels, destination);
    }
  }
  if (backward_filter) taps.add_output_transform(plan, winograd::kTaps, destination);
}

}  // namespace nk::wgpu
