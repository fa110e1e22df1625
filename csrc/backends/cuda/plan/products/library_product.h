#pragma once

#include "backends/cuda/plan/plan.h"

// Fits products to what cuBLASLt takes. Views here are (batch..., rows, columns).

namespace nk::cuda {

// The longest side of a matrix in one call: the library's kernels count in 32 bits.
inline constexpr std::int64_t kLongestLibrarySide = std::int64_t{1} << 30;

// Whether the library can read or write each matrix of `x` in place.
bool has_library_layout(const View& x);

// Whether the library can write the product's batches straight to `output` in few enough calls.
bool suits_library_output(const View& output, std::int64_t depth);

// Scratch for `like`'s shape that the library can take.
View add_library_scratch(Plan& plan, DType dtype, const View& like);

// Whether the library's epilogue can add `bias` to `output`.
bool suits_bias_epilogue(const View& output, const View& bias);

// Appends `product`, whose output suits the library. Its inputs are copied first if they do not.
// With a bias, the result is alpha * (a @ b + bias) + beta * output.
void add_library_product(Plan& plan, LibraryProduct product);

}  // namespace nk::cuda
