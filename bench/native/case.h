#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/array.h"

namespace nk::bench {

// An array of random values, uniform in [low, high).
struct Input {
  Dims shape;
  DType dtype = DType::float32;
  double low = -1;
  double high = 1;
  // For NCHW data. Otherwise it is row-major.
  bool channels_last = false;
};

// An array's elements on the host, in row-major order.
using Values = std::vector<double>;
using Arrays = std::vector<Array>;
using HostArrays = std::vector<Values>;

struct Case {
  std::string name;
  std::vector<Input> inputs;
  std::function<Array(const Arrays&)> run;
  // The same in plain scalar loops.
  std::function<Values(const HostArrays&)> reference;
  // The arithmetic that cannot be avoided, besides reading the inputs and writing the result.
  double flops = 0;
};

// What the cases are sized by.
struct Sizes {
  // Of the inputs of memory-bound kernels.
  std::int64_t rows;
  std::int64_t columns;
  // The side of a large product.
  std::int64_t side;
  // The number of images, and their side in the first of ResNet's stages.
  std::int64_t batch;
  std::int64_t image;
};

// Every case, and three parts of them.
std::vector<Case> cases(const Sizes& sizes);
std::vector<Case> layer_cases(const Sizes& sizes);
std::vector<Case> indexing_cases(const Sizes& sizes);
std::vector<Case> sampling_cases(const Sizes& sizes);

void append(std::vector<Case>& all, const std::vector<Case>& more);

}  // namespace nk::bench
