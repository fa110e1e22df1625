#include "backends/cpu/attention/blocks.h"

#include <array>
#include <cstring>

namespace nk::cpu {

GroupMatrix::GroupMatrix(const Operand& operand, Buffer buffer, std::int64_t batch)
    : data_(buffer.address()) {
  const std::int64_t size = itemsize(operand.dtype);
  const std::size_t group = operand.shape.size() - 3;
  for (std::size_t axis = group - 1; axis > 0; --axis) {
    data_ += batch % operand.shape[axis] * operand.strides[axis] * size;
    batch /= operand.shape[axis];
  }
  data_ += batch * operand.strides[0] * size;
  length_ = operand.shape[group + 1];
  head_bytes_ = operand.strides[group] * size;
  row_bytes_ = operand.strides[group + 1] * size;
  column_bytes_ = operand.strides.back() * size;
}

TileLayout matrix_layout(const Operand& operand) {
  return {operand.dtype, operand.strides[operand.shape.size() - 2], operand.strides.back()};
}

RowTransfer::RowTransfer(Way way, const Operand& operand, std::int64_t most_rows,
                         std::int64_t lanes, bool scales)
    : way_(way),
      width_(operand.shape.back()),
      step_(round_up(width_, lanes)),
      step_bytes_(step_ * itemsize(compute_dtype(operand.dtype))) {
  const DType real = compute_dtype(operand.dtype);
  std::array layouts{TileLayout{real, step_, 1}, matrix_layout(operand)};
  if (way == Way::store) std::swap(layouts[0], layouts[1]);
  Program program;
  ValueId value = program.cast(program.input(0, layouts[1].dtype), real);
  if (scales) value = program.apply(ScalarOp::multiply, value, program.scalar(0, real));
  program.outputs.push_back(program.cast(value, layouts[0].dtype));
  const std::int64_t length = operand.shape[operand.shape.size() - 2];
  program_ = TileProgram(program, layouts, std::min(most_rows, length), width_);
}

void RowTransfer::run(const GroupMatrix& matrix, Range rows, void* block,
                      const Arguments& arguments) const {
  if (way_ == Way::load && step_ != width_) std::memset(block, 0, rows.count * step_bytes_);
  TileRunner runner(program_, arguments.scalars);
  matrix.for_each_run(rows, [&](Range run) {
    std::array addresses{static_cast<std::byte*>(block) + (run.first - rows.first) * step_bytes_,
                         matrix.at(run.first)};
    if (way_ == Way::store) std::swap(addresses[0], addresses[1]);
    runner.run(addresses.data(), run.count, width_);
  });
}

std::int64_t keys_per_block(const Attention::Extents& extents, std::int64_t itemsize,
                            std::int64_t most) {
  constexpr std::int64_t kBytes = 256 << 10;
  // A multiple of every instruction set's panel.
  constexpr std::int64_t kPanel = 64;
  const std::int64_t fitting = kBytes / (itemsize * (extents.key_width + extents.value_width));
  return std::min(std::clamp(fitting / kPanel * kPanel, kPanel, most),
                  round_up(extents.keys, kPanel));
}

double attention_grains(const Operation& operation) {
  constexpr double kOperationsPerCycle = 32;
  constexpr double kBytesPerCycle = 16;
  return (arithmetic(operation) / kOperationsPerCycle +
          static_cast<double>(bytes_touched(operation)) / kBytesPerCycle) /
         kGrainCycles;
}

}  // namespace nk::cpu
