#include <algorithm>

#include "backends/cpu/tiles/tile_program.h"

// Describes a tile program's passes to the code generator.
namespace nk::cpu {

DType TileProgram::dtype_of(int value) const {
  return value < first_step_ ? scalars_[value - 1].dtype : step_of(value).dtype;
}

// A step on 4-byte values can join a pass with lanes of 8, where it takes twice as long. That pays
// if it saves enough of the stores and loads between passes.
void TileProgram::mix_lane_sizes() {
  constexpr int kStepsPerBoundary = 4;
  int narrow_steps = 0;
  int boundaries = 0;
  int previous = 0;
  for (const Step& step : steps_) {
    if (step.function == nullptr || step.is_uniform || step.lane_bytes == 0) continue;
    const int bytes = step.lane_bytes.value_or(0);
    if (bytes == 4) ++narrow_steps;
    if (bytes != 0 && previous != 0 && bytes != previous) ++boundaries;
    previous = bytes;
  }
  if (narrow_steps > kStepsPerBoundary * boundaries) return;
  for (Step& step : steps_) {
    if (step.lane_bytes == 4) step.lane_bytes = 8;
  }
}

void TileProgram::generate_passes(bool streams) {
  // Whether something outside a value's own pass reads it, and whether something in no pass does.
  std::vector<bool> is_read_outside(first_step_ + steps_.size());
  std::vector<bool> is_read_alone(is_read_outside.size());
  for (const int value : stored_values_) is_read_outside[value] = is_read_alone[value] = true;
  for (const Step& step : steps_) {
    for (const int value : step.args) {
      if (value < first_step_) continue;
      if (step.pass_end == kNone) is_read_alone[value] = true;
      if (step.pass_end != step_of(value).pass_end) is_read_outside[value] = true;
    }
  }
  for (int i = 0; i < std::ssize(steps_); ++i) {
    Step& step = steps_[i];
    step.is_read_in_place =
        step.function == nullptr && step.is_uniform && !is_read_alone[first_step_ + i];
    step.is_stored = step.pass_end == kNone || is_read_outside[first_step_ + i];
    if (step.pass_end != i) continue;
    step.generated = static_cast<int>(generated_.size());
    generated_.push_back(generate_pass(i, streams));
  }
}

GeneratedPass TileProgram::generate_pass(int last, bool streams) const {
  Pass pass;
  std::vector<GeneratedPass::Place> places;
  const auto add_operand = [&](int value) {
    const FusedPlace place = place_of(value);
    const bool is_uniform = place.kind == FusedPlace::Kind::uniform;
    const DType dtype = dtype_of(value);
    const bool may_stream = streams && place.kind == FusedPlace::Kind::output &&
                            dtype != DType::bool_ &&
                            !operands_[step_of(value).output].layout.is_cached;
    pass.operands.push_back({is_uniform, place.row_bytes != 0, may_stream});
    places.push_back({value, place.row_bytes, is_uniform ? 0 : itemsize(dtype)});
  };

  // What each of our values is in the pass.
  std::vector<std::optional<ValueId>> ids(first_step_ + steps_.size());
  std::vector<int> outputs;
  for (int i = 0; i <= last; ++i) {
    const Step& step = steps_[i];
    if (step.pass_end != last) continue;
    Instruction instruction = step.instruction;
    for (int arg = 0; arg < value_arg_count(instruction); ++arg) {
      const int value = step.args[arg];
      if (!ids[value]) {
        ids[value] = pass.program.input(places.size(), dtype_of(value));
        add_operand(value);
      }
      instruction.args[arg] = ids[value].value();
    }
    const auto id = static_cast<ValueId>(pass.program.instructions.size());
    ids[first_step_ + i] = id;
    pass.program.instructions.push_back(instruction);
    pass.lane_bytes = std::max(pass.lane_bytes, step.lane_bytes.value());
    if (!step.is_stored) continue;
    pass.program.outputs.push_back(id);
    outputs.push_back(first_step_ + i);
  }
  std::ranges::for_each(outputs, add_operand);
  return {pass, std::move(places)};
}

}  // namespace nk::cpu
