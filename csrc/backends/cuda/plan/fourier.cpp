#include "backends/gpu/fourier.h"

#include <algorithm>
#include <numeric>

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kMostLibraryAxes = 3;

// The view as cuFFT would take it, with one batch axis, if it can.
std::optional<Operand> library_layout(const View& view, const Fourier& fourier) {
  Operand x{view.dtype, view.shape, view.strides};
  merge_axes({&x}, 0, x.shape.size() - fourier.axes, nullptr);
  if (std::ssize(x.shape) != fourier.axes + 1) return std::nullopt;
  const std::int64_t step = x.strides.back();
  // It reads and writes real numbers in pairs.
  if (step < 1 || (fourier.is_real() && step != 1) || !(is_complex(x.dtype) || view.aligned)) {
    return std::nullopt;
  }
  for (std::size_t axis = 1; axis + 1 < x.shape.size(); ++axis) {
    if (x.strides[axis] != x.strides[axis + 1] * x.shape[axis + 1]) return std::nullopt;
  }
  const std::int64_t span = x.strides[1] * x.shape[1];
  if (x.shape[0] == 1) x.strides[0] = span;
  const bool is_interleaved = x.strides[0] > 0 && x.strides[0] * x.shape[0] <= step;
  return x.strides[0] >= span || is_interleaved ? std::optional(x) : std::nullopt;
}

// The mean of input 0 and the conjugate of input 1 with `symmetrizes`, else input 0; times
// `factor`.
Map scaled_copy(DType dtype, double factor, bool symmetrizes = false) {
  Program program;
  const ValueId x = program.input(0, dtype);
  ValueId real = program.real(x);
  ValueId imag = program.imag(x);
  if (symmetrizes) {
    const ValueId mirrored = program.input(1, dtype);
    real = program.apply(ScalarOp::add, real, program.real(mirrored));
    imag = program.apply(ScalarOp::subtract, imag, program.imag(mirrored));
    factor /= 2;
  }
  const DType parts = real_dtype(dtype);
  const ValueId scale = program.constant(
      parts == DType::float32 ? ScalarBits::of(static_cast<float>(factor)) : ScalarBits::of(factor),
      parts);
  program.outputs.push_back(program.complex(program.apply(ScalarOp::multiply, real, scale),
                                            program.apply(ScalarOp::multiply, imag, scale)));
  return {std::move(program)};
}

// Pairs each index k along the axes from `axis` to the last but one with -k, modulo its extent.
void add_symmetrized(Plan& plan, const View& to, const View& from, const View& mirrored,
                     std::size_t axis, double factor) {
  if (axis + 1 == to.shape.size()) {
    return plan.add(scaled_copy(to.dtype, factor, true), {to}, {from, mirrored});
  }
  const auto first = [&](const View& x) { return gpu::narrowed(x, axis, 0, 1); };
  const auto rest = [&](const View& x) { return gpu::narrowed(x, axis, 1, x.shape[axis] - 1); };
  add_symmetrized(plan, first(to), first(from), first(mirrored), axis + 1, factor);
  add_symmetrized(plan, rest(to), rest(from), gpu::flipped(rest(mirrored), axis), axis + 1, factor);
}

// cuFFT overwrites a half spectrum, and its result is undefined unless that is a real array's. So
// it is given a copy, whose first and middle columns are made Hermitian.
void add_half_spectrum(Plan& plan, const Fourier& fourier, const View& to, const View& from,
                       const Dims& lengths) {
  const double factor = fourier.factor(lengths);
  plan.add(scaled_copy(to.dtype, factor), {to}, {from});
  const auto ends = [&](View x) {
    x.shape.back() = lengths.back() % 2 == 0 ? 2 : 1;
    x.strides.back() *= lengths.back() / 2;
    return x;
  };
  add_symmetrized(plan, ends(to), ends(from), ends(from), to.shape.size() - fourier.axes, factor);
}

}  // namespace

void add_steps(Plan& plan, const Fourier& fourier, const Views& operands) {
  if (fourier.axes > kMostLibraryAxes) {
    return gpu::add_fourier_in_two(plan, fourier, operands[0], operands[1], kMostLibraryAxes);
  }
  // Only a halved axis has to stay last.
  Dims order(operands[0].shape.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.end() - fourier.axes, order.end() - (fourier.is_real() ? 1 : 0),
            [&](auto a, auto b) { return operands[0].strides[a] > operands[0].strides[b]; });
  const View output = gpu::permuted(operands[0], order);
  const View input = gpu::permuted(operands[1], order);
  const Dims lengths = fourier.lengths(output, input);
  const bool gives_real = fourier.form == Fourier::Form::to_real;

  const bool writes_directly = library_layout(output, fourier).has_value();
  const View to = writes_directly ? output : plan.add_scratch(output.dtype, output.shape);
  View from = input;
  if (gives_real || !library_layout(input, fourier)) {
    from = fourier.is_real() ? plan.add_scratch(input.dtype, input.shape) : to;
    gives_real ? add_half_spectrum(plan, fourier, from, input, lengths)
               : plan.add_copy(from, input);
  }
  plan.steps.push_back(
      {LibraryFourier{{library_layout(to, fourier).value(), library_layout(from, fourier).value()},
                      to.slot,
                      from.slot,
                      fourier.is_inverse()}});
  if (!gives_real && fourier.divisor != Fourier::Divisor::one) {
    plan.add(scaled_copy(to.dtype, fourier.factor(lengths)), {output}, {to});
  } else if (!writes_directly) {
    plan.add_copy(output, to);
  }
}

}  // namespace nk::cuda
