#include "ops/nn/pooling.h"

#include "core/support/error.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"
#include "ops/nn/window.h"

namespace nk::nn {
namespace {

using Mode = Pooling::Mode;

Mode average_mode(bool count_include_pad) {
  return count_include_pad ? Mode::average_with_padding : Mode::average;
}

Window window_of(const PoolOptions& options) {
  return {options.stride.value_or(options.size), options.padding};
}

// Forward without `input_shape`. The first array read decides the memory order.
Array pool(std::string_view op, Mode mode, const Reads& reads, const Dims* input_shape,
           const PoolOptions& options, const Out& out) {
  const Array& first = *reads.arrays[0];
  const DType dtype = common_float_dtype(op, {&first, reads.arrays.back()});
  const bool backward = input_shape != nullptr;
  const Dims& input = backward ? *input_shape : first.shape();
  const Dims pooled = pool2d_shape(op, input, dtype, options);
  if (backward) check_gradient_shape(op, first, input, pooled);

  const Result result{op, first.device(), dtype, backward ? input : pooled, image_order(first)};
  return deliver(result, reads, out, [&](const Array& target) {
    Launch launch(Pooling{mode, backward, options.size, window_of(options)});
    launch.output(target);
    for (const Array* x : reads.arrays) launch.input(*x);
    launch.run();
  });
}

}  // namespace

Dims pool2d_shape(std::string_view op, const Dims& input, DType dtype, const PoolOptions& options) {
  return pooled_shape(op, input, dtype, options.size, window_of(options), options.ceil_mode);
}

Array max_pool2d(const Array& x, const PoolOptions& options, const Out& out) {
  return pool("max_pool2d", Mode::max, {{&x}}, nullptr, options, out);
}

Array max_pool2d_backward(const Array& dy, const Array& x, const PoolOptions& options,
                          const Out& out) {
  return pool("max_pool2d_backward", Mode::max, {{&dy, &x}}, &x.shape(), options, out);
}

Array avg_pool2d(const Array& x, const PoolOptions& options, bool count_include_pad,
                 const Out& out) {
  return pool("avg_pool2d", average_mode(count_include_pad), {{&x}}, nullptr, options, out);
}

Array avg_pool2d_backward(const Array& dy, const Dims& input_shape, const PoolOptions& options,
                          bool count_include_pad, const Out& out) {
  return pool("avg_pool2d_backward", average_mode(count_include_pad), {{&dy}}, &input_shape,
              options, out);
}

}  // namespace nk::nn
