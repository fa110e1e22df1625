// Written against release 0.1's installed headers, and never to be changed to suit a later one.

#include <numkern/core/array.h>
#include <numkern/core/buffer.h>
#include <numkern/core/device.h>
#include <numkern/core/dims.h>
#include <numkern/core/dtype.h>
#include <numkern/core/error.h>
#include <numkern/core/float16.h>
#include <numkern/core/memory_stats.h>
#include <numkern/core/options.h>
#include <numkern/core/scalar_bits.h>
#include <numkern/core/scalar_op.h>
#include <numkern/core/small_vector.h>
#include <numkern/core/text.h>
#include <numkern/graph/scalar_source.h>
#include <numkern/numkern.h>
#include <numkern/ops/blas.h>
#include <numkern/ops/classic_blas.h>
#include <numkern/ops/copies.h>
#include <numkern/ops/creation.h>
#include <numkern/ops/devices.h>
#include <numkern/ops/elementwise.h>
#include <numkern/ops/nn/batch_norm.h>
#include <numkern/ops/nn/convolution.h>
#include <numkern/ops/nn/cross_entropy.h>
#include <numkern/ops/nn/dropout.h>
#include <numkern/ops/nn/gradient.h>
#include <numkern/ops/nn/linear.h>
#include <numkern/ops/nn/pooling.h>
#include <numkern/ops/pad.h>
#include <numkern/ops/products.h>
#include <numkern/ops/quantize.h>
#include <numkern/ops/random.h>
#include <numkern/ops/rearrange.h>
#include <numkern/ops/reductions.h>
#include <numkern/ops/scalar.h>
#include <numkern/ops/scan.h>
#include <numkern/ops/softmax.h>
#include <numkern/ops/value.h>
#include <numkern/ops/views.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <type_traits>
#include <vector>

namespace {

using nk::Array;
using nk::Dims;
using nk::DType;
using nk::ScalarOp;
using Numbers = std::vector<double>;

int failures = 0;

void check(bool holds, int line) {
  if (holds) return;
  std::cerr << "the check on line " << line << " failed\n";
  ++failures;
}

#define CHECK(...) check(__VA_ARGS__, __LINE__)

Array floats(const Dims& shape, Numbers values) {
  const Array borrowed(nk::kCpu, DType::float64, shape, nk::contiguous_strides(shape),
                       nk::Buffer{values.data(), 0});
  return nk::astype(borrowed, DType::float32);
}

Array whole(const Dims& shape, const Numbers& values) {
  return nk::as_dtype(floats(shape, values), DType::int64);
}

bool is(const Array& x, const Numbers& expected) {
  const Array host = nk::copy(nk::as_dtype(x, DType::float64), nk::Order::row_major);
  if (host.size() != std::ssize(expected)) return false;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(host.data<double>()[i] - expected[i]) < 1e-3)) return false;
  }
  return true;
}

template <class Error, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

template <class Base, class... Errors>
constexpr bool kAreKindsOf = (std::is_base_of_v<Base, Errors> && ...);

static_assert(kAreKindsOf<std::runtime_error, nk::Error>);
static_assert(kAreKindsOf<nk::ValueError, nk::AxisError>);
static_assert(
    kAreKindsOf<nk::Error, nk::ValueError, nk::TypeError, nk::IndexError, nk::OverflowError,
                nk::MemoryError, nk::UnsupportedError, nk::DeviceError>);

void dtypes() {
  std::string names;
  for (const DType dtype :
       {DType::bool_, DType::uint8, DType::uint16, DType::uint32, DType::uint64, DType::int8,
        DType::int16, DType::int32, DType::int64, DType::float16, DType::float32, DType::float64}) {
    names += nk::text(dtype, " ");
    const Array three = nk::full({}, dtype == DType::bool_ ? nk::Value(true) : nk::Value(3), dtype);
    // This compiles only while every type that the visitor is given is Float16 or a real number.
    const double value = nk::visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      CHECK(nk::kDTypeOf<T> == dtype && nk::itemsize(dtype) == sizeof(T));
      if constexpr (std::is_same_v<T, nk::Float16>) {
        return static_cast<double>(nk::to_float(*three.data<T>()));
      } else {
        return static_cast<double>(*three.data<T>());
      }
    });
    CHECK(value == (dtype == DType::bool_ ? 1 : 3));
  }
  CHECK(names == "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64 ");
  static_assert(nk::kDTypes.size() >= 12 && nk::to_float16(1.0).bits == 0x3c00);
  static_assert(nk::is_unsigned(DType::uint8) && nk::is_signed(DType::int8));
  static_assert(nk::is_integer(DType::int64) && nk::is_float(DType::float16));
  static_assert(nk::compute_dtype(DType::float16) == DType::float32);
  CHECK(nk::promote(DType::uint8, DType::int8) == DType::int16);
  CHECK(!nk::can_cast_same_kind(DType::float32, DType::int32));
  CHECK(nk::float_dtype(DType::int16) == DType::float32);

  const nk::Value weak = 2.5;
  const nk::Value typed = nk::Scalar(2).with_dtype(DType::float16);
  CHECK(weak.is_weak() && weak.array() == nullptr && weak.scalar()->real() == 2.5);
  CHECK(nk::result_type({&weak, &typed}) == typed.dtype() && nk::Scalar(7).whole() == 7);
}

void shapes() {
  Dims dims{2, 3};
  dims.push_back(4);
  dims.insert_at(0, 5);
  dims.erase_at(0);
  CHECK(dims == Dims{2, 3, 4} && dims.front() == 2 && dims.back() == 4 && !dims.empty());
  CHECK(nk::element_count(dims) == 24 && nk::to_text(dims) == "(2, 3, 4)");
  CHECK(nk::select(dims, {2, 0}) == Dims{4, 2} && nk::slice(dims, 1, 3) == Dims{3, 4});
  CHECK(nk::dense_strides({2, 3}, {1, 0}) == Dims{1, 2});
  CHECK(nk::memory_order({2, 3}, {1, 2}) == Dims{1, 0});
  const nk::Reach reach = nk::reach({2, 3}, {-3, 1});
  CHECK(reach.lowest == -3 && reach.highest == 2);
  CHECK(nk::SmallVector<int, 2>(3, 7).size() == 3 && nk::byte_count_text(3 << 19) == "1.5 MiB");
  static_assert(nk::kMaxRank >= 16 && nk::ceil_div(5, 2) == 3 && nk::round_up(5, 4) == 8);
}

void devices() {
  const nk::Device cpu = nk::find_device("cpu");
  CHECK(cpu == nk::Device{nk::DeviceKind::cpu, 0} && cpu.is_cpu() && nk::devices()[0] == cpu);
  CHECK(nk::to_text(nk::Device{nk::DeviceKind::cuda, 1}) == "cuda:1");
  CHECK(nk::to_text(nk::DeviceKind::wgpu) == "wgpu");
  const nk::DeviceInfo& info = nk::device_info(cpu);
  CHECK(!info.name.empty() && !info.details.empty() && !info.is_software);
  nk::set_num_threads(1);
  CHECK(nk::num_threads() == 1);

  const Array held = nk::empty({1 << 20}, DType::uint8, cpu);
  nk::synchronize();
  nk::empty_cache(cpu);
  const nk::MemoryStats stats = nk::memory_stats();
  CHECK(stats.in_use >= 1 << 20 && stats.peak >= stats.in_use && stats.cached < stats.in_use);
  CHECK(stats.system_allocations > 0);
  nk::set_memory_limit(1 << 21);
  CHECK(throws<nk::MemoryError>([] { nk::empty({1 << 24}, DType::uint8); }));
  nk::set_memory_limit(std::nullopt, cpu);
  CHECK(throws<nk::ValueError>([] { nk::fail<nk::ValueError>("axis ", 3); }));
}

void arrays() {
  const Array x = nk::reshape(nk::arange(0, 6, 1, DType::float32), {2, -1});
  CHECK(x.shape() == Dims{2, 3} && x.strides() == Dims{3, 1} && x.ndim() == 2 && x.nbytes() == 24);
  CHECK(x.device() == nk::kCpu && x.is_dense() && x.owner() && x.memory_order() == Dims{0, 1});
  CHECK(x.writable() && !x.read_only().writable());
  CHECK(x.reinterpreted(DType::int32).buffer().address() == x.data<std::byte>());
  CHECK(is(x.view({2}, {3}, 1), {1, 4}) && is(nk::to_device(x, nk::kCpu), {0, 1, 2, 3, 4, 5}));
  CHECK(nk::empty_like(x, DType::int8).nbytes() == 6);
  CHECK(nk::empty_unpooled({2}, DType::int16).nbytes() == 4);
  CHECK(nk::copy(x, nk::Order::column_major).strides() == Dims{1, 2});
  CHECK(nk::copy(nk::permute_dims(x), nk::Order::keep).strides() == Dims{1, 3});

  CHECK(is(nk::matrix_transpose(x), {0, 3, 1, 4, 2, 5}));
  CHECK(nk::squeeze(nk::expand_dims(x, {0})).shape() == x.shape());
  CHECK(is(nk::flip(x, Dims{0}), {3, 4, 5, 0, 1, 2}));
  CHECK(nk::broadcast_to(x, {4, 2, 3}).size() == 24);
  CHECK(is(nk::roll(x, {1}, Dims{1}), {2, 0, 1, 5, 3, 4}));
  CHECK(is(nk::tril(x), {0, 0, 0, 3, 4, 0}) && is(nk::triu(x, 1), {0, 1, 2, 0, 0, 5}));
  const std::vector<Array> rows = nk::split(x, 2);
  CHECK(is(nk::concat(rows, 1), {0, 1, 2, 3, 4, 5}) && is(nk::stack(rows, 2), {0, 3, 1, 4, 2, 5}));
  CHECK(is(nk::split_at(x, std::array<std::int64_t, 1>{2}, 1)[1], {2, 5}));
  CHECK(is(nk::take(x, whole({1}, {-1}), 1), {2, 5}));
  CHECK(is(nk::take_labelled(x, whole({2}, {2, 0})), {2, 3}));

  const Array pair = floats({2}, {1, 2});
  const std::array paddings{nk::Padding{.widths = {1, 1}, .values = {8, 9}}};
  CHECK(is(nk::pad(pair, paddings, nk::PadMode::constant), {8, 1, 2, 9}));
  CHECK(is(nk::pad(pair, paddings, nk::PadMode::edge), {1, 1, 2, 2}));
  for (const nk::PadMode mode : {nk::PadMode::reflect, nk::PadMode::wrap})
    CHECK(is(nk::pad(pair, paddings, mode), {2, 1, 2, 1}));

  const Array target = nk::zeros({2}, DType::float32);
  nk::assign(target, pair);
  nk::assign_where(target, nk::apply(ScalarOp::greater, pair, 1), 7);
  CHECK(is(target, {1, 7}));
}

void elementwise() {
  using enum ScalarOp;
  std::vector<ScalarOp> ops;
#define NK_SCALAR_OP(name, arity, rule, doc) ops.push_back(ScalarOp::name);
#include <numkern/core/scalar_ops.def>
#undef NK_SCALAR_OP
  CHECK(ops.size() == nk::kScalarOps.size());
  for (const ScalarOp op :
       {abs,   negative, sign,  square, reciprocal, sqrt,        exp,           expm1, log,
        log1p, log2,     log10, erf,    sin,        cos,         tan,           asin,  acos,
        atan,  sinh,     cosh,  tanh,   sigmoid,    gelu,        gelu_tanh,     floor, ceil,
        round, trunc,    isnan, isinf,  isfinite,   logical_not, bitwise_invert})
    CHECK(nk::info(op).arity == 1);
  for (const ScalarOp op :
       {add,        subtract,    multiply,    divide,     floor_divide,  remainder,
        pow,        atan2,       hypot,       maximum,    minimum,       equal,
        not_equal,  less,        less_equal,  greater,    greater_equal, logical_and,
        logical_or, logical_xor, bitwise_and, bitwise_or, bitwise_xor,   multiply_high})
    CHECK(nk::info(op).arity == 2);
  const nk::ScalarOpInfo& row = nk::info(exp);
  CHECK(row.op == exp && row.name == nk::to_text(exp) && row.rule == nk::TypeRule::floating);
  static_assert(nk::gives_bool(less) && nk::computes_in(exp, DType::float32));

  const Array x = floats({2}, {-2, 4});
  const nk::Out out = nk::empty_like(x);
  nk::apply(abs, x, out);
  CHECK(is(*out, {2, 4}) && is(nk::log(*out, 2), {1, 2}));
  nk::apply(subtract, 1, x, out);
  CHECK(is(*out, {3, -3}) && is(nk::apply(square, x), {4, 16}));
  CHECK(is(nk::where(nk::apply(less, x, 0), 9, x), {9, 4}));
  CHECK(is(nk::clip(x, 0, nk::Bound{}), {0, 4}) && is(nk::clip_mask(x, 0, 5), {0, 1}));
  CHECK(is(nk::relu(x, 0.5), {-1, 4}) && is(nk::relu_mask(x), {0, 1}));
}

void reductions() {
  const Array x = floats({2, 2}, {1, 2, 3, 4});
  CHECK(is(nk::sum(x, {.axes = Dims{0}, .keepdims = true, .out = {}}, DType::float64), {4, 6}));
  CHECK(is(nk::prod(x), {24}) && is(nk::mean(x, {Dims{1}, false}), {1.5, 3.5}));
  CHECK(is(nk::variance(x), {1.25}) && is(nk::standard_deviation(x, {}, 1), {1.291}));
  CHECK(is(nk::max(x), {4}) && is(nk::min(x), {1}) && is(nk::logsumexp(x), {4.4402}));
  CHECK(is(nk::argmax(x), {3}) && is(nk::argmin(x), {0}));
  CHECK(is(nk::any(x), {1}) && is(nk::all(x), {1}));
  const nk::ScanOptions scan{.axis = 1, .dtype = {}, .include_initial = true, .out = {}};
  CHECK(is(nk::cumulative_sum(x, scan), {0, 1, 3, 0, 3, 7}));
  CHECK(throws<nk::AxisError>([&] { nk::sum(x, {.axes = Dims{2}}); }));

  const Array y = nk::softmax(floats({2}, {5, 5}));
  CHECK(is(y, {0.5, 0.5}) && is(nk::softmax(y, nk::Axes{}, {.alpha = 4, .beta = 0}), {2, 2}));
  CHECK(is(nk::log_softmax(y), {-0.6931, -0.6931}));
  CHECK(is(nk::softmax_backward(floats({2}, {1, 0}), y), {0.25, -0.25}));
}

void products() {
  const Array a = floats({2, 2}, {1, 2, 3, 4});
  const Array v = floats({2}, {3, -4});
  for (const auto precision : {nk::Precision::full, nk::Precision::tf32, nk::Precision::split})
    CHECK(is(nk::matmul(a, a, precision), {7, 10, 15, 22}));
  const nk::ProductOptions options{
      .precision = {}, .bias = v, .activation = nk::Activation::relu, .blend = {}, .out = {}};
  CHECK(is(nk::product("product", a, a, options), {10, 6, 18, 18}));
  CHECK(is(nk::blas::gemm(a, a, {2, 1}, true, false, nk::copy(a)), {21, 30, 31, 44}));
  CHECK(is(nk::blas::gemv(a, v, {}, true), {-9, -10}) && is(nk::blas::dot(v, v), {25}));
  CHECK(is(nk::blas::asum(v), {7}) && is(nk::blas::nrm2(v), {5}));
  CHECK(is(nk::blas::max_idx(v), {0}) && is(nk::blas::iamax(v), {1}));
  const Array y = nk::blas::copy(v, nk::empty_like(v));
  CHECK(is(nk::blas::scal(2, nk::blas::axpy(1, v, y)), {12, -16}));

  using Blas = nk::blas::Classic<double>;
  const std::array<double, 2> x{3, -4};
  std::array<double, 2> z{};
  Blas::copy(2, x.data(), 1, z.data(), 1);
  Blas::axpy(2, 1, x.data(), 1, z.data(), 1);
  Blas::scal(2, 0.5, z.data(), 1);
  CHECK(z == x && Blas::dot(2, x.data(), 1, z.data(), 1) == 25);
  CHECK(Blas::asum(2, x.data(), 1) == 7 && std::abs(Blas::nrm2(2, x.data(), 1) - 5) < 1e-9);
  CHECK(Blas::max_idx(2, x.data(), 1) == 0 && Blas::iamax(2, x.data(), 1) == 1);
  Blas::gemv(false, 1, 2, 1, x.data(), 2, x.data(), 1, 0, z.data(), 1);
  Blas::gemm(false, true, 1, 1, 2, 2, x.data(), 2, x.data(), 2, 0, z.data() + 1, 1);
  CHECK(z == std::array<double, 2>{25, 50});
  CHECK(nk::blas::Classic<float>::asum(2, nk::blas::Pointer<float>(a) + 1, 2) == 6);
}

void quantization() {
  const Array x = floats({2}, {-127, 2});
  const auto [values, scale, zero_point, axis] = nk::quantize(x, {.scheme = nk::Scheme::symmetric});
  CHECK(is(values, {-127, 2}) && is(scale, {1}) && is(zero_point, {0}) && !axis);
  const nk::Quantized q =
      nk::quantize(x, {.scheme = nk::Scheme::affine, .axis = {}, .scale = 1.0, .zero_point = 5});
  CHECK(is(q.values, {-122, 7}) && is(nk::dequantize(q, DType::float64), {-127, 2}));
}

void random_numbers() {
  nk::Generator rng(0, 0, nk::kCpu);
  const nk::Draw two{.shape = Dims{2}, .dtype = DType::float32, .out = {}};
  CHECK(is(rng.integers(0, 100, false, {Dims{4}, DType::int64}), {39, 73, 97, 69}));
  CHECK(is(rng.random(two), {0.0194, 0.3194}));
  CHECK(is(rng.uniform(2, 4, two), {3.5747, 2.8302}));
  CHECK(is(rng.normal(1, 2, two), {0.7449, 1.5987}));
  CHECK(is(rng.bernoulli(1, two), {1, 1}) && rng.device() == nk::kCpu);

  const Array ones = nk::full({64}, 1, DType::float32);
  const nk::nn::Dropped dropped = nk::nn::dropout(ones, 0.5, rng);
  const nk::nn::DropoutState state = dropped.state;
  CHECK(is(nk::max(dropped.y), {2}));
  CHECK(is(nk::all(nk::apply(ScalarOp::equal, nk::nn::dropout_backward(ones, state), dropped.y)),
           {1}));
}

void dense_layers() {
  namespace nn = nk::nn;
  const Array x = floats({1, 2}, {1, 2});
  const Array w = floats({2, 2}, {1, 1, -1, -1});
  const Array y = nn::linear(x, w, floats({2}, {1, 1}), nk::Activation::relu, nk::Precision::full);
  CHECK(is(y, {4, 0}) && is(nn::linear(x, w, {}, nk::Activation::sigmoid), {0.9526, 0.0474}));
  const nn::Gradient gradient{.dy = x, .activation = nk::Activation::relu, .y = y};
  CHECK(is(nn::linear_backward_input(gradient, w), {1, 1}));
  CHECK(is(nn::linear_backward_weight(gradient, x, {.alpha = 2}), {2, 4, 0, 0}));
  CHECK(is(nn::linear_backward_bias(gradient), {1, 0}));
  CHECK(is(nn::add_bias(x, floats({2}, {2, 1}), 1), {3, 3}));

  const Array logits = floats({2, 2}, {0, 0, 0, 0});
  const Array labels = whole({2}, {0, 1});
  CHECK(is(nn::cross_entropy(logits, labels, nn::LossReduction::mean), {0.6931}));
  CHECK(is(nn::cross_entropy(logits, labels, nn::LossReduction::none, {}), {0.6931, 0.6931}));
  CHECK(is(nn::cross_entropy_backward(2, logits, labels, nn::LossReduction::sum), {-1, 1, 1, -1}));
}

void image_layers() {
  namespace nn = nk::nn;
  const Array x = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Array dy = floats({1, 1, 1, 1}, {2});
  const nk::Window window{.stride = {1, 1}, .padding = {0, 0}, .dilation = nk::Pair{1, 1}};
  const nn::ConvOptions conv{.window = window, .groups = 1, .precision = nk::Precision::full};
  CHECK(nn::conv2d_shape("conv", x.shape(), x.shape(), x.dtype(), conv) == dy.shape());
  CHECK(is(nn::conv2d(x, x, {}, conv, nk::Activation::none), {30}));
  CHECK(is(nn::conv2d_backward_data({dy}, x, x.shape(), conv), {2, 4, 6, 8}));
  CHECK(is(nn::conv2d_backward_filter({dy}, x, x.shape(), conv, {0.5}), {1, 2, 3, 4}));
  CHECK(is(nn::conv2d_backward_bias({dy}), {2}));

  const nn::PoolOptions pool{.size = {2, 2}, .stride = {}, .padding = {0, 0}, .ceil_mode = false};
  CHECK(nn::pool2d_shape("pool", x.shape(), x.dtype(), pool) == dy.shape());
  CHECK(is(nn::max_pool2d(x, pool), {4}) && is(nn::avg_pool2d(x, pool, false), {2.5}));
  CHECK(is(nn::max_pool2d_backward(dy, x, pool), {0, 0, 0, 2}));
  CHECK(is(nn::avg_pool2d_backward(dy, x.shape(), pool), {0.5, 0.5, 0.5, 0.5}));

  const Array one = floats({1}, {1});
  const Array zero = floats({1}, {0});
  const nn::Normalized trained = nn::batch_norm_train(x, one, zero, {}, {}, 0.1, 1e-5);
  const nn::SavedStatistics saved = trained.saved;
  CHECK(is(trained.y, {-1.3416, -0.4472, 0.4472, 1.3416}));
  CHECK(is(saved.mean, {2.5}) && is(saved.inv_std, {0.8944}));
  CHECK(is(nn::batch_norm_inference(x, one, zero, one, one), {0, 1, 2, 3}));
  const nn::BatchNormGradients gradients = nn::batch_norm_backward(x, x, one, saved);
  CHECK(is(gradients.dx, {0, 0, 0, 0}) && is(gradients.dscale, {4.4721}) &&
        is(gradients.dbias, {10}));
}

}  // namespace

int main() {
  for (const auto part : {dtypes, shapes, devices, arrays, elementwise, reductions, products,
                          quantization, random_numbers, dense_layers, image_layers}) {
    part();
  }
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
