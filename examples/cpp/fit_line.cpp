// Recovers the weights of a noisy linear model by gradient descent: fit_line [DEVICE]

#include <numkern/numkern.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) try {
  constexpr std::int64_t kSamples = 4096;
  constexpr std::int64_t kFeatures = 4;
  constexpr double kRate = 0.5;
  const nk::Device device = nk::find_device(argc > 1 ? argv[1] : "cpu");

  // An Array can borrow the program's own memory. Strides are in elements.
  std::array<float, kFeatures> truth{2, -3, 0.5, 7};
  const nk::Array borrowed(nk::kCpu, nk::DType::float32, {1, kFeatures}, {kFeatures, 1},
                           {truth.data()});

  nk::Generator rng(/*seed_low=*/1, /*seed_high=*/0, device);
  const nk::Array x = rng.normal(0, 1, {.shape = nk::Dims{kSamples, kFeatures}});
  const nk::Array y = rng.normal(nk::nn::linear(x, nk::to_device(borrowed, device)), 0.1, {});

  const nk::Array w = nk::zeros({1, kFeatures}, nk::DType::float32, device);
  for (int step = 0; step < 50; ++step) {
    const nk::Array error = nk::apply(nk::ScalarOp::subtract, nk::nn::linear(x, w), y);
    // w -= rate * gradient, in one kernel.
    nk::nn::linear_backward_weight({error}, x, {.alpha = -kRate / kSamples, .beta = 1},
                                   nk::Precision::full, w);
  }

  const nk::Array found = nk::to_device(w, nk::kCpu);
  bool is_close = true;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const float weight = found.data<float>()[i];
    std::cout << "weight " << i << ": " << weight << ", truly " << truth[i] << '\n';
    is_close = is_close && std::abs(weight - truth[i]) < 0.01F;
  }
  return is_close ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const nk::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
