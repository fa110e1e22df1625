#include "backends/cpu/tiles/tile_program.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/tiles/narrowing.h"
#include "backends/cpu/tiles/pairing.h"

namespace nk::cpu {
namespace {

using Kind = Instruction::Kind;

// The registers' share of the L1 cache.
constexpr std::int64_t kRegisterFileBytes = 16 << 10;
// Short enough that one block's loads and stores overlap the next one's arithmetic.
constexpr std::int64_t kBlockBytes = 2 << 10;
constexpr std::int64_t kSmallestBlock = 128;
// Shorter rows are packed, several to a block.
constexpr std::int64_t kLongTileRow = 128;
constexpr std::int64_t kLongTileRowBytes = 512;
// A pass runs well along rows of this size, which would be too short for a block of their own.
constexpr std::int64_t kFusedRowBytes = 160;
// Generated code takes about as long over a row of this size as packing it would.
constexpr std::int64_t kGeneratedRowBytes = 32;
constexpr std::int64_t kLeastTransposedRows = 4;

BlockFunction find_function(const Program& program, const Instruction& instruction) {
  const KernelSet& kernels = kernel_set();
  if (instruction.kind == Kind::index) return kernels.find_index(instruction.dtype);
  const DType from = program.dtype_of(instruction.args[0]);
  switch (instruction.kind) {
    case Kind::select: return kernels.find_select(instruction.dtype);
    case Kind::cast: return kernels.find_cast(from, instruction.dtype);
    case Kind::bitcast: return kernels.find_cast(from, from);
    case Kind::real: return kernels.find_complex(from).real;
    case Kind::imag: return kernels.find_complex(from).imag;
    case Kind::complex: return kernels.find_complex(instruction.dtype).join;
    default: return kernels.find_apply(instruction.op, from);
  }
}

bool is_one_number(const Instruction& instruction) {
  return instruction.kind == Kind::scalar || instruction.kind == Kind::constant;
}

// Whether every use of a bool takes any byte but 0 for true, so that it need not be made 1 first.
bool may_be_any_byte(const Program& program, ValueId value) {
  const auto minds = [value](const Instruction& user) {
    const ValueId* end = user.args.data() + value_arg_count(user);
    const bool copes = user.kind == Kind::apply
                           ? info(user.op).rule == TypeRule::logical
                           : user.kind == Kind::cast && itemsize(user.dtype) == 1;
    return !copes && std::find(user.args.data(), end, value) != end;
  };
  return std::ranges::none_of(program.instructions, minds) &&
         std::ranges::count(program.outputs, value) == 0;
}

std::int64_t cost_of(const Instruction& instruction) {
  if (instruction.kind != Kind::apply)
    return instruction.kind != Kind::select && value_arg_count(instruction) > 0 ? 1 : 0;
  const ScalarOp op = instruction.op;
  const bool is_slow = info(op).rule == TypeRule::floating || op == ScalarOp::pow ||
                       op == ScalarOp::floor_divide || op == ScalarOp::remainder ||
                       op == ScalarOp::fmod || op == ScalarOp::gcd;
  return is_slow ? 3 * itemsize(instruction.dtype) / 4 : 1;
}

}  // namespace

TileProgram::TileProgram(const Program& program, std::span<const TileLayout> operands,
                         std::int64_t rows, std::int64_t columns, bool streams) {
  for (const TileLayout& layout : operands) {
    operands_.push_back({layout, itemsize(layout.dtype), kernel_set().find_copy(layout.dtype)});
  }
  const bool is_transposed = std::ranges::any_of(operands, &TileLayout::is_transposed);
  const auto is_copied_by_rows = [columns](const TileLayout& layout) {
    return layout.row_stride != 0 && layout.row_stride != columns;
  };
  const bool runs_short_rows =
      generated_set() != VectorSet::none && std::ranges::any_of(operands, is_copied_by_rows);
  const std::int64_t least_bytes = runs_short_rows ? kGeneratedRowBytes : kFusedRowBytes;
  bool packs_rows = rows > 1 && (columns * operands_[0].itemsize < least_bytes || is_transposed);
  const Program narrow = paired(narrowed(program));
  translate(narrow, packs_rows);
  const auto is_fusable = [](const Step& step) { return step.lane_bytes.has_value(); };
  // A lone step has a loop of its own, which a pass beats only by taking many rows at once, or by
  // streaming its results while it reads.
  const auto is_per_row = [](const TileLayout& x) {
    return x.column_stride == 0 && x.row_stride != 0;
  };
  const bool gains = streams || std::ranges::count_if(steps_, is_fusable) > 1 ||
                     (rows > 1 && (columns * operands_[0].itemsize <= kBlockBytes ||
                                   std::ranges::any_of(operands, is_per_row)));
  is_whole_ = gains && !packs_rows && can_fuse_whole();
  const std::int64_t widest = std::ranges::max(operands_, {}, &Access::itemsize).itemsize;
  const bool is_short = columns < kLongTileRow || columns * widest < kLongTileRowBytes;
  // A thin tile is transposed an element at a time, so a register would only add a copy.
  only_copies_ = (!is_transposed || rows < kLeastTransposedRows) && steps_.size() == 1 &&
                 stored_values_.size() == 1 && stored_values_[0] == first_step_ &&
                 steps_[0].function == nullptr;
  if (!is_whole_ && !packs_rows && rows > 1 && is_short) {
    packs_rows = true;
    translate(narrow, packs_rows);
  }
  group_passes();
  if (generated_set() == VectorSet::none) {
    write_passes();
  } else {
    generate_passes(streams);
  }
  allocate_registers(rows, columns, packs_rows);
  for (int i = 0; i < std::ssize(steps_); ++i) {
    const Step& step = steps_[i];
    const bool is_idle = step.pass_end != kNone && step.pass_end != i && step.output == kNone;
    if (!step.is_invariant && !is_idle) active_steps_.push_back(i);
  }
}

void TileProgram::translate(const Program& program, bool packs_rows) {
  steps_.clear();
  scalars_.clear();
  stored_values_.clear();
  first_step_ = 1 + static_cast<int>(std::ranges::count_if(program.instructions, is_one_number));
  const auto append = [&](const Step& step) {
    steps_.push_back(step);
    return first_step_ + static_cast<int>(steps_.size()) - 1;
  };
  const auto is_invariant = [&](int value) {
    return value < first_step_ || step_of(value).is_invariant;
  };

  const VectorSet generated = generated_set();
  const auto offer_to_passes = [&](Step& step, const Instruction& instruction, DType argument) {
    if (step.is_uniform) return;
    step.instruction = instruction;
    if (generated != VectorSet::none) {
      step.lane_bytes = lane_bytes_of(instruction, argument, generated);
    } else {
      step.op = fused_op(instruction);
      if (step.op) step.lane_bytes = itemsize(step.dtype);
    }
  };

  std::vector<int> value_of;
  std::int64_t cost = 0;
  for (const Instruction& instruction : program.instructions) {
    cost += cost_of(instruction);
    Step step{.dtype = instruction.dtype};
    if (is_one_number(instruction)) {
      const int slot = instruction.kind == Kind::scalar ? instruction.args[0] : kNone;
      scalars_.push_back({slot, {instruction.bits}, instruction.dtype});
      value_of.push_back(static_cast<int>(scalars_.size()));
      continue;
    }
    if (instruction.kind == Kind::input) {
      step.operand = static_cast<int>(program.outputs.size() + instruction.args[0]);
      const TileLayout& layout = operands_[step.operand].layout;
      step.is_uniform = layout.column_stride == 0 && (!packs_rows || layout.row_stride == 0);
      step.is_kept = packs_rows && !step.is_uniform && layout.row_stride == 0;
      if (instruction.dtype == DType::bool_ &&
          (step.is_uniform || !may_be_any_byte(program, static_cast<ValueId>(value_of.size())))) {
        step.args[0] = append(step);
        step.operand = kNone;
        step.is_kept = false;
        step.function = kernel_set().find_cast(DType::bool_, DType::bool_);
        offer_to_passes(step, {Kind::cast, DType::bool_}, DType::bool_);
      }
    } else {
      step.function = find_function(program, instruction);
      const int count = value_arg_count(instruction);
      for (int i = 0; i < count; ++i) {
        step.args[i] = value_of[instruction.args[i]];
        if (is_uniform(step.args[i])) step.uniform_args |= 1U << i;
      }
      step.is_uniform = count > 0 && std::popcount(step.uniform_args) == count;
      step.is_invariant =
          step.is_uniform && std::all_of(&step.args[0], &step.args[0] + count, is_invariant);
      if (count > 0)
        offer_to_passes(step, instruction, program.dtype_of(instruction.args[count - 1]));
    }
    value_of.push_back(append(step));
  }
  for (const ValueId output : program.outputs) stored_values_.push_back(value_of[output]);
  cost_ = std::max<std::int64_t>(cost, 1);
  if (generated == VectorSet::none) {
    choose_masks(program, value_of);
  } else {
    mix_lane_sizes();
  }
  choose_direct_outputs();
}

// An output may be an input as well, so it is written only once no input will be read again.
void TileProgram::choose_direct_outputs() {
  const auto is_load = [&](int value) {
    return value >= first_step_ && steps_[value - first_step_].function == nullptr;
  };
  int last_read = 0;
  for (int i = 0; i < std::ssize(steps_); ++i) {
    if (is_load(first_step_ + i) || std::ranges::any_of(steps_[i].args, is_load)) last_read = i;
  }
  if (stored_values_.size() > 1) {
    // An input that is stored as it is might be read after another output has replaced it.
    for (int& value : stored_values_) {
      if (!is_load(value)) continue;
      const Step load = steps_[value - first_step_];
      last_read = static_cast<int>(steps_.size()) + 1;
      steps_.push_back({.function = kernel_set().find_cast(load.dtype, load.dtype),
                        .args = {value},
                        .is_uniform = load.is_uniform,
                        .dtype = load.dtype});
      value = first_step_ + last_read - 1;
    }
  }
  // A generated pass stores only after all its loads.
  const auto shares_pass_with_last_read = [&](int step) {
    const int lane_bytes = steps_[step].lane_bytes.value_or(0);
    const auto goes_on = [&](const Step& next) {
      return next.function == nullptr || next.is_uniform || next.lane_bytes == 0 ||
             next.lane_bytes == lane_bytes;
    };
    return generated_set() != VectorSet::none && lane_bytes != 0 &&
           last_read < std::ssize(steps_) && steps_[last_read].lane_bytes.has_value() &&
           std::all_of(steps_.begin() + step, steps_.begin() + last_read + 1, goes_on);
  };
  for (int output = 0; output < std::ssize(stored_values_); ++output) {
    const int step = stored_values_[output] - first_step_;
    if (step < 0 || steps_[step].is_uniform || steps_[step].is_kept) continue;
    if (step < last_read && !shares_pass_with_last_read(step)) continue;
    steps_[step].output = output;
  }
}

void TileProgram::allocate_registers(std::int64_t rows, std::int64_t columns, bool packs_rows) {
  const int step_count = static_cast<int>(steps_.size());
  std::vector<int> last_use(first_step_ + step_count, 0);
  for (int i = 0; i < step_count; ++i) {
    const int when = std::max(i, steps_[i].pass_end);
    last_use[first_step_ + i] = when;
    for (const int value : steps_[i].args) last_use[value] = when;
  }
  for (const int value : stored_values_) last_use[value] = step_count;

  // The last step that reads each register.
  std::vector<int> busy_until;
  std::int64_t widest = 1;
  needs_no_register_ = !packs_rows;
  for (int i = 0; i < step_count; ++i) {
    Step& step = steps_[i];
    if (step.is_uniform) continue;
    widest = std::max(widest, itemsize(step.dtype));
    if (step.is_kept || !step.is_stored) continue;
    auto free = std::ranges::find_if(busy_until, [i](int until) { return until < i; });
    if (free == busy_until.end()) free = busy_until.emplace(free);
    *free = last_use[first_step_ + i];
    step.offset = free - busy_until.begin();
    const int operand = step.function == nullptr ? step.operand : step.output;
    needs_no_register_ &= operand != kNone && operands_[operand].layout.column_stride == 1;
  }

  const auto registers = std::max<std::int64_t>(std::ssize(busy_until), 1);
  // A transposing block is as large as it can be, since only its rows run along the cache lines.
  const bool transposes = packs_rows && std::ranges::any_of(operands_, [](const Access& access) {
                            return access.layout.is_transposed();
                          });
  // Steps on narrow values share no pass, and are so quick that finding each block would count.
  const std::int64_t most_bytes = widest < 4 ? 4 * kBlockBytes : kBlockBytes;
  const std::int64_t bytes = transposes
                                 ? 2 * kRegisterFileBytes / std::max<std::int64_t>(registers, 2)
                                 : std::min(most_bytes, kRegisterFileBytes / registers);
  const auto block =
      std::max<std::int64_t>(std::bit_floor<std::uint64_t>(bytes / widest), kSmallestBlock);
  block_columns_ = std::min(columns, block);
  const auto is_cached = [](const Access& access) {
    return access.layout.is_cached && access.layout.is_transposed();
  };
  if (transposes && std::ranges::any_of(operands_, is_cached)) {
    block_columns_ = std::min(columns, block / kLeastTransposedRows);
  } else if (transposes) {
    const std::int64_t side = std::int64_t{1} << (std::bit_width<std::uint64_t>(block) / 2);
    block_columns_ = std::min(columns, std::max(side, block / rows / side * side));
  }
  block_rows_ = packs_rows ? std::min(rows, block / block_columns_) : 1;

  const auto reserve = [&](std::int64_t size) {
    return std::exchange(workspace_bytes_, workspace_bytes_ + round_up(size, kWidestVectorBytes));
  };
  reserve(std::ssize(last_use) * static_cast<std::int64_t>(sizeof(std::byte*)));
  std::int64_t scratch_bytes = 0;
  for (const GeneratedPass& pass : generated_)
    scratch_bytes = std::max(scratch_bytes, pass.scratch_bytes());
  scratch_offset_ = reserve(scratch_bytes);
  for (Scalar& scalar : scalars_) scalar.offset = reserve(kUniformCopies * itemsize(scalar.dtype));
  const std::int64_t size = round_up(block_rows_ * block_columns_ * widest, kWidestVectorBytes);
  const std::int64_t file = reserve(registers * size);
  for (Step& step : steps_) {
    if (step.is_kept) reserve(sizeof(Kept));
    step.offset = step.is_uniform ? reserve(kUniformCopies * itemsize(step.dtype))
                  : step.is_kept  ? reserve(size)
                                  : file + step.offset * size;
  }
}

}  // namespace nk::cpu
