#include <algorithm>
#include <cstdint>

#include "backends/cpu/tiles/tile_program.h"

namespace nk::cpu {
namespace {

template <class T>
void fill_uniform(std::byte* to, ScalarBits value) {
  std::fill_n(reinterpret_cast<T*>(to), kUniformCopies, value.as<T>());
}

}  // namespace

TileRunner::TileRunner(const TileProgram& program, std::span<const ScalarBits> scalars,
                       bool streaming)
    : program_(program),
      streaming_(streaming),
      workspace_(program.workspace_bytes_),
      values_(reinterpret_cast<std::byte**>(workspace_.data())) {
  std::byte** value = values_;
  *value++ = reinterpret_cast<std::byte*>(&position_);
  for (const TileProgram::Scalar& scalar : program.scalars_) {
    std::byte* copies = *value++ = workspace_.data() + scalar.offset;
    const ScalarBits bits =
        scalar.slot == TileProgram::kNone ? scalar.constant : scalars[scalar.slot];
    switch (itemsize(scalar.dtype)) {
      case 1: fill_uniform<std::uint8_t>(copies, bits); break;
      case 4: fill_uniform<std::uint32_t>(copies, bits); break;
      case 8: fill_uniform<std::uint64_t>(copies, bits); break;
      default: unhandled_dtype("a scalar on the cpu", scalar.dtype);
    }
  }
  for (const TileProgram::Step& step : program.steps_) {
    std::byte* result = *value++ = workspace_.data() + step.offset;
    if (step.is_invariant) compute(step, result, kUniformCopies);
  }
  forget_inputs();
}

void TileRunner::forget_inputs() {
  for (const TileProgram::Step& step : program_.steps_) {
    if (step.is_kept)
      reinterpret_cast<TileProgram::Kept*>(workspace_.data() + step.offset)[-1] = {};
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only the first call of kernel_set() can throw
TileRunner::~TileRunner() {
  if (streaming_) kernel_set().end_streaming();
}

void TileRunner::run(std::byte* const* addresses, std::int64_t rows, std::int64_t columns,
                     std::int64_t position) {
  if (program_.is_whole_) return run_whole(addresses, rows, columns);
  if (program_.only_copies_ && !streaming_) {
    const auto whole = [&](int operand) {
      const TileLayout& layout = program_.operands_[operand].layout;
      return Tile{addresses[operand], layout.row_stride, layout.column_stride};
    };
    return program_.operands_[0].copy(whole(0), whole(program_.steps_[0].operand), rows, columns);
  }
  const std::int64_t height = program_.block_rows_;
  const std::int64_t width =
      program_.needs_no_register_ && !streaming_ ? columns : program_.block_columns_;
  for (std::int64_t row = 0; row < rows; row += height) {
    for (std::int64_t column = 0; column < columns; column += width) {
      position_ = position + column;
      run_block(addresses,
                {row, column, std::min(height, rows - row), std::min(width, columns - column)});
    }
  }
}

inline void TileRunner::run_pass(const TileProgram::Step& last, std::int64_t rows,
                                 std::int64_t columns, bool streaming) {
  if (last.pass != nullptr)
    return last.pass(&program_.code_[last.code], values_, rows, columns, streaming);
  program_.generated_[last.generated].run(values_, workspace_.data() + program_.scratch_offset_,
                                          rows, columns, streaming);
}

void TileRunner::run_whole(std::byte* const* addresses, std::int64_t rows, std::int64_t columns) {
  const TileProgram::Step* last = nullptr;
  for (const int index : program_.active_steps_) {
    const TileProgram::Step& step = program_.steps_[index];
    const int operand = step.function == nullptr ? step.operand : step.output;
    if (operand != TileProgram::kNone) values_[program_.first_step_ + index] = addresses[operand];
    if (step.ends_pass()) last = &step;
  }
  run_pass(*last, rows, columns, streaming_);
}

// Returns where the value is, which is `result` if it had to be copied.
inline std::byte* TileRunner::load(const TileProgram::Step& step, Tile input, std::byte* result,
                                   const Subtile& part) const {
  const TileProgram::Access& access = program_.operands_[step.operand];
  if (step.is_read_in_place) return input.data;
  if (step.is_uniform) {
    access.copy({result, 0}, input, 1, kUniformCopies);
  } else if (part.is_dense(input)) {
    return input.data;
  } else if (step.is_kept) {
    TileProgram::Kept& kept = reinterpret_cast<TileProgram::Kept*>(result)[-1];
    if (kept.source == input.data && kept.columns == part.columns) return result;
    kept = {input.data, part.columns};
    access.copy({result, part.columns}, input, program_.block_rows_, part.columns);
  } else {
    access.copy({result, part.columns}, input, part.rows, part.columns);
  }
  return result;
}

inline void TileRunner::run_block(std::byte* const* addresses, const Subtile& part) {
  const TileProgram::Access* operands = program_.operands_.data();
  const auto tile_of = [&](int operand) {
    const TileLayout& layout = operands[operand].layout;
    const std::int64_t offset = part.row * layout.row_stride + part.column * layout.column_stride;
    return Tile{addresses[operand] + offset * operands[operand].itemsize, layout.row_stride,
                layout.column_stride};
  };
  const std::int64_t count = part.rows * part.columns;

  // A pass streams its outputs itself, if they are on whole lines.
  bool passes_stream = streaming_;
  for (const int index : program_.active_steps_) {
    const TileProgram::Step& step = program_.steps_[index];
    const bool is_fused = step.pass_end != TileProgram::kNone;
    std::byte* result = workspace_.data() + step.offset;
    if (step.output != TileProgram::kNone && (!streaming_ || is_fused)) {
      const Tile output = tile_of(step.output);
      const bool is_aligned = reinterpret_cast<std::uintptr_t>(output.data) % kCacheLine == 0;
      if (part.is_dense(output) && (!streaming_ || is_aligned)) {
        result = output.data;
      } else {
        passes_stream = false;
      }
    }
    if (step.function == nullptr) result = load(step, tile_of(step.operand), result, part);
    values_[program_.first_step_ + index] = result;
    if (step.ends_pass()) {
      run_pass(step, 1, count, passes_stream);
    } else if (step.function != nullptr && !is_fused) {
      compute(step, result, step.is_uniform ? kUniformCopies : count);
    }
  }

  for (int output = 0; output < std::ssize(program_.stored_values_); ++output) {
    const int stored = program_.stored_values_[output];
    const Tile to = tile_of(output);
    const int step = stored - program_.first_step_;
    if (step < 0 || program_.steps_[step].is_uniform) {
      operands[output].copy(to, {values_[stored], 0, 0}, part.rows, part.columns);
    } else if (values_[stored] != to.data) {
      store(operands[output], to, {values_[stored], part.columns}, part);
    }
  }
}

void TileRunner::store(const TileProgram::Access& output, Tile to, Tile from,
                       const Subtile& part) const {
  const std::int64_t row_bytes = part.columns * output.itemsize;
  const bool is_dense = to.row_stride == part.columns;
  if (!streaming_ || output.layout.is_cached || to.column_stride != 1 ||
      (!is_dense && row_bytes < 2 * kWidestVectorBytes)) {
    return output.copy(to, from, part.rows, part.columns);
  }
  const auto stream = kernel_set().stream;
  if (is_dense) return stream(to.data, from.data, part.rows * row_bytes);
  for (std::int64_t row = 0; row < part.rows; ++row) {
    stream(to.data + row * to.row_stride * output.itemsize, from.data + row * row_bytes, row_bytes);
  }
}

}  // namespace nk::cpu
