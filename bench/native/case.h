#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/array.h"

namespace nk::bench {

// A row-major array of random values, uniform in [low, high).
struct Input {
  Dims shape;
  DType dtype = DType::float32;
  double low = -1;
  double high = 1;
};

// An array's elements on the host, in row-major order.
using Values = std::vector<double>;

struct Case {
  std::string name;
  std::vector<Input> inputs;
  std::function<Array(const std::vector<Array>&)> run;
  // The same in plain scalar loops.
  std::function<Values(const std::vector<Values>&)> reference;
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
};

std::vector<Case> cases(const Sizes& sizes);

}  // namespace nk::bench
