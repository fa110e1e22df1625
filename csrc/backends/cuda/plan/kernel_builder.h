#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/plan/access.h"
#include "backends/cuda/plan/plan.h"
#include "backends/gpu/kernel_text.h"
#include "core/support/text.h"

namespace nk::cuda {

inline constexpr std::int64_t kWarpThreads = 32;
inline constexpr std::int64_t kBlockThreads = 256;

// The name that kernels_cuda/library/prelude.cuh gives the type.
std::string_view cuda_type(DType dtype);

// Makes a KernelCall of kernels_cuda/<folder>/<name>.cu, whose entry point is nk_<name>. `define`
// fills the source's ${placeholders}, and `push` appends to its Parameters, in the order of their
// members.
class KernelBuilder {
 public:
  // Index is int32 if that holds each operand's positions and offsets, and `other_reach`.
  KernelBuilder(std::string name, const Views& operands, std::int64_t other_reach = 0);

  template <class T>
  void define(std::string_view placeholder, const T& value) {
    values_[std::string(placeholder)] = text(value);
  }
  void define(std::string_view placeholder, DType dtype) { define(placeholder, cuda_type(dtype)); }
  // A function of that name: see kernels_cuda/maps/program.cuh.
  std::string program_text(std::string_view name, const Program& program);
  void define_program(std::string_view name, const Program& program) {
    define(name, program_text(name, program));
  }
  // Defines the lists of kernels_cuda/access/operands.cuh.
  void define_operands(std::size_t output_count, const std::vector<Access>& accesses);
  void use_scalars(std::size_t count);
  // Passes one more address after the operands'.
  void add_buffer(std::optional<Slot> slot) { call_.operands.push_back(slot); }

  // An Index.
  void push(std::int64_t value);
  // Offsets: each operand's stride along `axis`.
  void push_strides(std::size_t axis);
  // Axes: the operands' axes [first, last), with the extents of the last operand.
  void push_axes(std::size_t first, std::size_t last);
  // Axes, from each operand's strides.
  void push_axes(const Dims& shape, const std::vector<Dims>& strides);

  KernelCall finish(Extent2 grid, Extent2 block);

 private:
  Views operands_;
  bool is_wide_;
  Substitutions values_;
  std::vector<std::int64_t> indices_;
  KernelCall call_;
};

}  // namespace nk::cuda
