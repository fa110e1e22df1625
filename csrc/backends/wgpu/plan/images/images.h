#pragma once

#include <functional>
#include <string>

#include "backends/gpu/convolution.h"
#include "backends/wgpu/plan/products/gemm_sums.h"

// What pooling and convolution share: operands with four axes.

namespace nk::wgpu {

// The height and the width.
inline Pair plane(const View& view) { return {view.shape[2], view.shape[3]}; }

// Whether a copy of the view could be bound. That of a broadcast one may be too large.
bool fits_a_block(const Plan& plan, const View& view);
// Adds a step that copies the view to a block with its axes laid out in `order`, slowest first.
View dense_copy(Plan& plan, const View& view, const Dims& order);

// The most working memory for one expanded operand. A larger one is taken in runs.
std::size_t most_staged_bytes(const Plan& plan);

// The axis along which elements lie closest without being the same.
std::size_t fastest_axis(const View& view);
inline bool is_channels_last(const View& view) { return fastest_axis(view) == 1; }
// Whether each four neighbours in a row are an aligned vector.
bool has_packed_rows(const View& view);

// Declares `<name>() -> vec2u`. A `fixed` value is part of the source, which makes faster code but
// a pipeline of its own.
void declare_pair(Shader& shader, const std::string& name, Pair value, bool fixed = false);

// Declares the functions of kernels_wgsl/images/tensor.wgsl. The view must be read or written too.
void declare_tensor(Shader& shader, const std::string& name, const View& view);
void read_tensor(Shader& shader, const std::string& name, const View& view);

// Declares `output_coordinates(position)`, which walks `shape` in `order`, slowest axis first.
void declare_coordinates(Shader& shader, const Dims& shape, const Dims& order);

// As split_sums, with the axes of the partial sums laid out in `order`, slowest first.
void split_sums(Plan& plan, Destination destination, const Dims& order, std::int64_t splits,
                const std::function<void(const Destination&)>& add_step);

// Throws UnsupportedError if a shader cannot count this many terms for one output.
void check_term_count(std::int64_t terms);

}  // namespace nk::wgpu
