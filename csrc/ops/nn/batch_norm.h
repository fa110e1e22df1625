#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

// x is (N, C, ...), and each parameter (C,). Parameters have the dtype of x, or are float32 beside
// 16-bit data; the saved statistics are float32 then.

namespace nk::nn {

struct SavedStatistics {
  Array mean;
  // 1 / sqrt(variance + eps)
  Array inv_std;
};

struct Normalized {
  Array y;
  SavedStatistics saved;
};

// Moves the running statistics by `momentum` towards the batch's mean and unbiased variance. An
// empty batch leaves them as they are.
Normalized batch_norm_train(const Array& x, const Array& scale, const Array& bias,
                            const Out& running_mean = {}, const Out& running_var = {},
                            double momentum = 0.1, double eps = 1e-5);

Array batch_norm_inference(const Array& x, const Array& scale, const Array& bias, const Array& mean,
                           const Array& var, double eps = 1e-5, const Out& out = {});

struct BatchNormGradients {
  Array dx;
  Array dscale;
  Array dbias;
};

// Without the saved statistics, computes them again.
BatchNormGradients batch_norm_backward(const Array& dy, const Array& x, const Array& scale,
                                       const std::optional<SavedStatistics>& saved = {},
                                       double eps = 1e-5);

}  // namespace nk::nn
