#include "backends/cuda/runtime/gradient_probe.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nk::cuda::dnn {
namespace {

constexpr std::int64_t kLongestTrustedSum = 1 << 11;
// Enough to estimate a norm to about a tenth.
constexpr std::int64_t kCheckedElements = 72;

// Values in [-1, 1) that repeat with a prime period, so that little is made and uploaded.
template <std::int64_t kPeriod>
class Noise {
 public:
  Noise() {
    std::uint64_t state = kPeriod;
    for (float& value : values_) {
      state = state * 6364136223846793005ULL + 1;
      value = static_cast<float>(state >> 40) * 0x1p-23F - 1;
    }
  }

  double operator[](std::int64_t offset) const { return values_[offset % kPeriod]; }

  void fill(const Context& context, const void* address, const Operand& tensor) const {
    const DevicePointer start = device_pointer(address);
    const std::size_t bytes = element_count(tensor.shape) * sizeof(float);
    std::size_t filled = std::min<std::size_t>(bytes, kPeriod * sizeof(float));
    cuda::check(driver().copy_to_device(start, values_.data(), filled, context.stream()), "upload");
    for (; filled < bytes; filled *= 2) {
      cuda::check(driver().copy_on_device(start + filled, start, std::min(filled, bytes - filled),
                                          context.stream()),
                  "copy");
    }
    context.wait();
  }

 private:
  std::vector<float> values_ = std::vector<float>(kPeriod);
};
using ImageNoise = Noise<65537>;
using GradientNoise = Noise<65521>;

// The element of the filter's gradient that lies at `offset`.
double gradient_at(const ConvolutionProblem& problem, const ImageNoise& image,
                   const GradientNoise& gradient, std::int64_t offset) {
  const auto& [x, w, y] = problem.tensors;
  const auto& [stride, padding, dilation] = problem.window;
  const auto index = [&](std::size_t axis) {
    return offset / problem.tensors[1].strides[axis] % problem.tensors[1].shape[axis];
  };
  const std::int64_t filter = index(0);
  const std::int64_t group = filter / (w.shape[0] / (x.shape[1] / w.shape[1]));
  const std::int64_t channel = group * w.shape[1] + index(1);
  const std::int64_t top = index(2) * dilation[0] - padding[0];
  const std::int64_t left = index(3) * dilation[1] - padding[1];

  double sum = 0;
  for (std::int64_t n = 0; n < y.shape[0]; ++n) {
    for (std::int64_t p = 0; p < y.shape[2]; ++p) {
      const std::int64_t row = top + p * stride[0];
      if (row < 0 || row >= x.shape[2]) continue;
      const std::int64_t x_line = n * x.strides[0] + channel * x.strides[1] + row * x.strides[2];
      const std::int64_t y_line = n * y.strides[0] + filter * y.strides[1] + p * y.strides[2];
      for (std::int64_t q = 0; q < y.shape[3]; ++q) {
        const std::int64_t column = left + q * stride[1];
        if (column < 0 || column >= x.shape[3]) continue;
        sum += image[x_line + column * x.strides[3]] * gradient[y_line + q * y.strides[3]];
      }
    }
  }
  return sum;
}

}  // namespace

bool GradientProbe::is_needed(const ConvolutionProblem& problem) {
  const Dims& y = problem.tensors[2].shape;
  return problem.pass == Convolution::Pass::backward_filter && problem.dtype() == DType::float32 &&
         problem.precision == Precision::full && element_count(y) / y[1] > kLongestTrustedSum;
}

GradientProbe::GradientProbe(const Context& context, const ConvolutionProblem& problem,
                             const Addresses& addresses)
    : context_(context),
      gradient_(addresses[1]),
      step_(ceil_div(problem.tensors[1].strides[0], kCheckedElements)) {
  const ImageNoise image;
  const GradientNoise gradient;
  image.fill(context, addresses[0], problem.tensors[0]);
  gradient.fill(context, addresses[2], problem.tensors[2]);
  const Dims& shape = problem.tensors[1].shape;
  const std::int64_t size = element_count(shape);
  // The taps' errors differ, so the sample must not keep landing on one of them.
  while (step_ > 1 && std::gcd(step_, shape[2] * shape[3]) != 1) --step_;
  for (std::int64_t at = 0; at < size && std::ssize(expected_) < kCheckedElements; at += step_) {
    expected_.push_back(gradient_at(problem, image, gradient, at));
  }
}

double GradientProbe::error() const {
  std::vector<float> got((expected_.size() - 1) * step_ + 1);
  cuda::check(driver().copy_to_host(got.data(), device_pointer(gradient_),
                                    got.size() * sizeof(float), context_.stream()),
              "download");
  context_.wait();
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    difference = std::hypot(difference, got[i * step_] - expected_[i]);
    norm = std::hypot(norm, expected_[i]);
  }
  return difference == 0 ? 0 : difference / norm;
}

}  // namespace nk::cuda::dnn
