#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/gpu/plan.h"
#include "backends/wgpu/runtime/runtime.h"

namespace nk::wgpu {

using gpu::power_of_two_above;
using gpu::Slot;
using gpu::View;
using gpu::Views;

inline constexpr std::size_t kFirstTable = 1000;
inline constexpr std::int64_t kMostGridSide = 65535;

// Constant values that the host computes. They are uploaded when a launch needs them, and kept in
// the runtime's cache.
struct Table {
  // Determines the values.
  std::string key;
  std::size_t bytes;
  std::function<std::vector<std::byte>()> compute;
};

// One dispatch, with what each launch must fill in. An argument is the position of a Buffer among
// the outputs, the inputs and the scratch blocks, or kFirstTable and more for the tables.
struct Step {
  // The offset of a Buffer, in elements, is added to word `word` of the parameters.
  struct Start {
    std::size_t word;
    std::size_t argument;
    int log2_itemsize;
  };
  // Two words from `word` take a run-time scalar.
  struct Scalar {
    std::size_t word;
    std::size_t slot;
  };

  // It will dispatch `part`, from that row of a grid so wide. The last parameter tells the shader.
  void set_grid(std::int64_t width, std::int64_t first_row, Grid part) {
    grid = part;
    parameters.back() = static_cast<std::uint32_t>(first_row << 16 | width);
  }

  std::shared_ptr<const Pipeline> pipeline;
  // Without the spare ones of a folded grid.
  std::int64_t workgroups = 0;
  Grid grid;
  // As runtime/pace.h counts it. Until the plan is finished, only that of moving its operands.
  double work = 0;
  // The argument behind each binding.
  std::vector<std::size_t> buffers;
  std::vector<std::uint32_t> parameters;
  std::vector<Start> starts;
  std::vector<Scalar> scalars;
};

// A Shader adds each step.
class Plan final : public gpu::Plan {
 public:
  Plan(Runtime& runtime, const Operation& operation);

  void add_with_scalars(const Operation::Kind& kind, const Views& outputs, const Views& inputs,
                        std::span<const ScalarBits> scalars) override;
  void add_normalized(const Operation::Kind& kind, const Views& operands) override;

  // A read-only vector, whose values follow from its name and dtype.
  View add_table(std::string_view name, DType dtype, std::int64_t count,
                 std::function<std::vector<std::byte>()> compute);

  std::size_t argument(const Slot& slot) const;
  // The first argument with the same handle, since a dispatch binds each buffer once.
  std::size_t bound_argument(const Slot& slot) const;

  // Whether the operation computes in float64, and the adapter has only float32 to do that in.
  bool narrows_float64() const { return narrows_float64_; }

  // An estimate for all the steps so far, as runtime/pace.h counts it.
  double work() const;

  // Gives the steps up to a kernel that launches them, in slices that each fit a submission.
  std::unique_ptr<Kernel> finish();

  Runtime& runtime;
  std::vector<Step> steps;

 private:
  void check_scratch(std::size_t bytes) const override;

  std::vector<Table> tables_;
  bool narrows_float64_;
  double arithmetic_;
  std::size_t output_count_;
  // Each operand's `shares_handle_with`.
  std::vector<std::size_t> first_with_handle_;
};

}  // namespace nk::wgpu
