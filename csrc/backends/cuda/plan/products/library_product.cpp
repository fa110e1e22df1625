#include "backends/cuda/plan/products/library_product.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/cuda/plan/blend.h"

namespace nk::cuda {
namespace {

// Some of the library's kernels put the batch on a grid axis of this length.
constexpr std::int64_t kLargestBatch = 65535;
// The library takes one batch axis. Where an operand's do not merge, it is either copied, or the
// library is called once for each index of the others. A further call costs a launch and leaves
// part of the card idle, which takes about as long as a copy of this many bytes.
constexpr std::int64_t kBytesWorthACall = 8 << 20;
// Beside this many multiply-adds in each call, that cost is too small to spend memory on.
constexpr double kLongCall = 0x1p32;

std::size_t row_axis(const View& x) { return x.shape.size() - 2; }
std::size_t column_axis(const View& x) { return x.shape.size() - 1; }
std::int64_t batch_count(const View& x) {
  return element_count({x.shape.begin(), x.shape.end() - 2});
}

bool is_dense_along(const View& x, std::size_t fast, std::size_t slow) {
  return (x.shape[fast] == 1 || x.strides[fast] == 1) &&
         (x.shape[slow] == 1 || (x.strides[slow] >= x.shape[fast] &&
                                 x.strides[slow] <= std::numeric_limits<std::int32_t>::max()));
}

// A single row counts as its transpose, so that a bias lies along the output's rows.
bool is_row_major(const View& x) {
  const bool is_column = x.shape.back() == 1 && x.strides[row_axis(x)] == 1;
  return !is_column && is_dense_along(x, column_axis(x), row_axis(x));
}

std::size_t longest_batch_axis(const View& x) {
  return std::max_element(x.shape.begin(), x.shape.end() - 2) - x.shape.begin();
}

bool has_even_batches(const View& x) {
  for (std::size_t axis = 1; axis < row_axis(x); ++axis) {
    if (x.strides[axis - 1] != x.strides[axis] * x.shape[axis]) return false;
  }
  return true;
}

// What a copy would take that lets the batch axes merge.
std::int64_t uneven_bytes(const View& x) {
  return has_even_batches(x) ? 0 : element_count(x.shape) * itemsize(x.dtype);
}

bool is_worth_repeating(const View& output, std::int64_t depth, std::int64_t bytes_to_copy) {
  const std::int64_t calls = batch_count(output) / output.shape[longest_batch_axis(output)];
  const std::int64_t results_per_call = element_count(output.shape) / calls;
  return bytes_to_copy / kBytesWorthACall >= calls - 1 ||
         static_cast<double>(results_per_call) * static_cast<double>(depth) >= kLongCall;
}

View with_one_batch_axis(View x) {
  x.strides = {x.strides.end() - 3, x.strides.end()};
  x.shape = {batch_count(x), x.shape[row_axis(x)], x.shape.back()};
  return x;
}

// `x` itself if the library can read it, else a copy.
View readable(Plan& plan, View x, bool needs_even_batches) {
  const DType dtype = plan.target.library_dtype(x.dtype);
  if (x.dtype == dtype && has_library_layout(x) && (!needs_even_batches || has_even_batches(x)))
    return x;
  // A matrix that many batches share is copied once, unless that would leave them uneven.
  const Dims shape = x.shape;
  const bool is_shared = std::all_of(x.strides.begin(), x.strides.end() - 2,
                                     [](std::int64_t stride) { return stride == 0; });
  for (std::size_t axis = 0; axis < row_axis(x); ++axis) {
    if (x.strides[axis] == 0 && (is_shared || !needs_even_batches)) x.shape[axis] = 1;
  }
  View copy = add_library_scratch(plan, dtype, x);
  plan.add_copy(copy, x);
  copy.shape = shape;
  return copy;
}

// Leaves the longest batch axis, and turns the others into repeats of the call.
void repeat_over_batches(LibraryProduct& product) {
  const std::array views{&product.output, &product.a, &product.b};
  const Dims shape = product.output.shape;
  const std::size_t kept = longest_batch_axis(product.output);
  product.repeats = {{}};
  for (std::size_t axis = 0; axis < shape.size() - 2; ++axis) {
    const std::size_t count = product.repeats.size();
    for (std::int64_t index = 1; axis != kept && index < shape[axis]; ++index) {
      for (std::size_t earlier = 0; earlier < count; ++earlier) {
        auto moves = product.repeats[earlier];
        for (std::size_t i = 0; i < views.size(); ++i) {
          moves[i] += index * views[i]->strides[axis] * itemsize(views[i]->dtype);
        }
        product.repeats.push_back(moves);
      }
    }
  }
  const Dims axes{static_cast<std::int64_t>(kept), std::ssize(shape) - 2, std::ssize(shape) - 1};
  for (View* x : views) *x = permuted(*x, axes);
}

// Appends the product in pieces whose batch, rows and columns the library can count.
void add_in_pieces(Plan& plan, const LibraryProduct& product, Step::When when) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t extent = product.output.shape[axis];
    // A multiple of every alignment, which the pieces then keep.
    const std::int64_t piece_extent = axis == 0 ? kLargestBatch / 256 * 256 : kLongestLibrarySide;
    if (extent <= piece_extent) continue;
    for (std::int64_t first = 0; first < extent; first += piece_extent) {
      LibraryProduct piece = product;
      const auto narrow = [&](View& x) {
        x = narrowed(x, axis, first, std::min(piece_extent, extent - first));
      };
      narrow(piece.output);
      if (axis != 2) narrow(piece.a);
      if (axis != 1) narrow(piece.b);
      if (axis == 1 && piece.bias) piece.bias->byte_offset += first * itemsize(piece.output.dtype);
      add_in_pieces(plan, piece, when);
    }
    return;
  }
  plan.steps.push_back({product, when});
}

// The epilogue adds its bias unscaled, so any alpha but 1 needs a scaled copy.
void add_with_scaled_bias(Plan& plan, LibraryProduct product) {
  const DType dtype = product.output.dtype;
  const View scaled = plan.add_scratch(dtype, {product.output.shape[1]}, {0});
  Program program;
  const ValueId bias = program.cast(program.input(0, dtype), compute_dtype(dtype));
  add_blend(plan, program, bias, scaled, {{scaled, *product.bias}}, false);
  plan.steps.back().when = Step::When::alpha_is_not_one;
  product.bias = scaled.slot;
  add_in_pieces(plan, product, Step::When::alpha_is_not_one);
}

}  // namespace

bool has_library_layout(const View& x) {
  return std::ranges::all_of(x.strides, [](std::int64_t stride) { return stride >= 0; }) &&
         (is_dense_along(x, row_axis(x), column_axis(x)) ||
          is_dense_along(x, column_axis(x), row_axis(x)));
}

bool suits_library_output(const View& output, std::int64_t depth) {
  return has_library_layout(output) &&
         (has_even_batches(output) || is_worth_repeating(output, depth, uneven_bytes(output)));
}

View add_library_scratch(Plan& plan, DType dtype, const View& like) {
  const std::size_t rows = row_axis(like);
  // Keeping the operand's own order spares a transposition, if its lines are not too long.
  bool by_columns =
      like.strides[rows] != 0 && std::abs(like.strides[rows]) < std::abs(like.strides.back());
  if (like.shape[by_columns ? rows : rows + 1] > kLongestLibrarySide) by_columns = !by_columns;
  Dims order = memory_order(like.shape, contiguous_strides(like.shape));
  if (by_columns) std::swap(order[rows], order.back());
  return plan.add_scratch(dtype, like.shape, order);
}

bool suits_bias_epilogue(const View& output, const View& bias) {
  const std::size_t fast = is_row_major(output) ? column_axis(output) : row_axis(output);
  Dims vector_strides(bias.strides.size(), 0);
  vector_strides[fast] = 1;
  return bias.aligned && bias.strides == vector_strides && batch_count(output) == 1;
}

void add_library_product(Plan& plan, LibraryProduct product) {
  const bool repeats = !has_even_batches(product.output) ||
                       is_worth_repeating(product.output, product.a.shape.back(),
                                          uneven_bytes(product.a) + uneven_bytes(product.b));
  product.a = readable(plan, product.a, !repeats);
  product.b = readable(plan, product.b, !repeats);
  const std::array views{&product.output, &product.a, &product.b};
  if (std::ranges::all_of(views, [](const View* x) { return has_even_batches(*x); })) {
    for (View* x : views) *x = with_one_batch_axis(*x);
  }
  repeat_over_batches(product);

  // The library writes by columns, so a row-major output is the transposes' product reversed.
  if (is_row_major(product.output)) {
    for (View* x : views) *x = transposed(*x);
    std::swap(product.a, product.b);
    for (auto& moves : product.repeats) std::swap(moves[1], moves[2]);
  }
  add_in_pieces(plan, product, product.bias ? Step::When::alpha_is_one : Step::When::always);
  if (product.bias) add_with_scaled_bias(plan, product);
}

}  // namespace nk::cuda
