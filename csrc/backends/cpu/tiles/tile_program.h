#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/generator/generated_pass.h"
#include "backends/cpu/kernel_set.h"
#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/tiles/fused.h"

namespace nk::cpu {

// How an operand lies within a tile. Strides are in elements.
struct TileLayout {
  DType dtype;
  std::int64_t row_stride;
  std::int64_t column_stride;
  // Whether an input was just written, so that no order of reading it waits for memory. An output
  // is about to be read, and so is never streamed.
  bool is_cached = false;

  // Whether neighbours in memory are in different rows.
  bool is_transposed() const {
    return row_stride != 0 && std::abs(row_stride) < std::abs(column_stride);
  }
};

// A scalar program made ready to run over tiles. It runs one instruction at a time over a block of
// elements, keeping the values between them in registers: arrays that together fit the L1 cache.
// Neighbouring simple steps share a pass, which is generated machine code (see generator/pass.h)
// or, where there can be none, is interpreted (see fused.h).
class TileProgram {
 public:
  TileProgram() = default;
  // `operands` are the outputs, then the inputs. Tiles are at most `rows` by `columns`, and
  // `streams` says whether the results are likely to bypass the caches.
  TileProgram(const Program& program, std::span<const TileLayout> operands, std::int64_t rows,
              std::int64_t columns, bool streams = false);

  // Roughly the time that an element takes, in additions.
  std::int64_t cost() const { return cost_; }

 private:
  friend class TileRunner;

  static constexpr int kNone = -1;

  struct Access {
    TileLayout layout;
    std::int64_t itemsize;
    CopyFunction copy;
  };

  // Gives one value.
  struct Step {
    // Null if the value is loaded from `operand`.
    BlockFunction function = nullptr;
    int operand = kNone;
    std::array<int, 3> args{};
    unsigned uniform_args = 0;
    // The same throughout a block, so that only kUniformCopies are computed.
    bool is_uniform = false;
    // Computed from scalars alone, and so only once.
    bool is_invariant = false;
    // For a load: whether it is uniform and needs no copies, or whether its rows are all the same,
    // so that its register may serve block after block.
    bool is_read_in_place = false;
    bool is_kept = false;
    // The output that may serve as its register.
    int output = kNone;
    // In the workspace.
    std::int64_t offset = 0;
    DType dtype{};

    Instruction instruction{};
    // If it can be in a pass, the size of its lanes; 0 suits any pass.
    std::optional<int> lane_bytes;
    // What it would be in an interpreted pass.
    std::optional<FusedOp> op;
    // The last step of its pass.
    int pass_end = kNone;
    // For a comparison that only chooses between floats, and those choices. Its result is then as
    // wide as they are, which only a pass can write or read.
    bool uses_mask = false;
    // False if only the accumulator ever holds it.
    bool is_stored = true;
    // For the last step of a pass: its place in `generated_`, or else how to interpret it.
    int generated = kNone;
    FusedFunction pass = nullptr;
    int code = 0;

    bool ends_pass() const { return generated != kNone || pass != nullptr; }
  };

  // What a kept register holds. It lies just before that.
  struct Kept {
    const std::byte* source;
    std::int64_t columns;
  };

  struct Scalar {
    // kNone for a constant.
    int slot;
    ScalarBits constant;
    DType dtype;
    std::int64_t offset;
  };

  const Step& step_of(int value) const { return steps_[value - first_step_]; }
  bool is_uniform(int value) const { return value < first_step_ || step_of(value).is_uniform; }

  void translate(const Program& program, bool packs_rows);
  void choose_direct_outputs();
  void allocate_registers(std::int64_t rows, std::int64_t columns, bool packs_rows);

  static std::optional<FusedOp> fused_op(const Instruction& instruction);
  void choose_masks(const Program& program, std::span<const int> value_of);
  bool can_fuse_whole() const;
  void group_passes();
  FusedPlace place_of(int value) const;
  void write_passes();

  DType dtype_of(int value) const;
  void mix_lane_sizes();
  void generate_passes(bool streams);
  GeneratedPass generate_pass(int last, bool streams) const;

  std::vector<Access> operands_;
  // Values are numbered: the block's position, the scalars, then the steps.
  std::vector<Scalar> scalars_;
  std::vector<Step> steps_;
  int first_step_ = 1;
  // The steps that have something to do in each block.
  std::vector<int> active_steps_;
  std::vector<FusedInstruction> code_;
  std::vector<GeneratedPass> generated_;
  // Of their scratch memory, in the workspace.
  std::int64_t scratch_offset_ = 0;
  // Whether it is one pass, which reads and writes whole tiles where they lie.
  bool is_whole_ = false;
  // Whether its one step loads the one output, so that whole tiles can be copied.
  bool only_copies_ = false;
  std::vector<int> stored_values_;
  std::int64_t block_rows_ = 1;
  std::int64_t block_columns_ = 1;
  // Whether no value needs a register, unless the results are streamed.
  bool needs_no_register_ = false;
  std::int64_t workspace_bytes_ = 0;
  std::int64_t cost_ = 1;
};

// One thread's registers for a TileProgram.
class TileRunner {
 public:
  // With `streaming`, results bypass the caches.
  TileRunner(const TileProgram& program, std::span<const ScalarBits> scalars,
             bool streaming = false);
  ~TileRunner();

  // `addresses` are the tile's first elements, and `position` is what `index` gives there.
  void run(std::byte* const* addresses, std::int64_t rows, std::int64_t columns,
           std::int64_t position = 0);
  // A runner keeps an input whose rows are all the same. Call this if such a one has changed.
  void forget_inputs();

 private:
  // Where a block lies in its tile.
  struct Subtile {
    std::int64_t row;
    std::int64_t column;
    std::int64_t rows;
    std::int64_t columns;

    bool is_dense(const Tile& tile) const {
      return tile.column_stride == 1 && (rows == 1 || tile.row_stride == columns);
    }
  };

  void compute(const TileProgram::Step& step, std::byte* result, std::int64_t count) const {
    step.function(result, values_[step.args[0]], values_[step.args[1]], values_[step.args[2]],
                  count, step.uniform_args);
  }
  void run_pass(const TileProgram::Step& last, std::int64_t rows, std::int64_t columns,
                bool streaming);
  void run_whole(std::byte* const* addresses, std::int64_t rows, std::int64_t columns);
  std::byte* load(const TileProgram::Step& step, Tile input, std::byte* result,
                  const Subtile& part) const;
  void run_block(std::byte* const* addresses, const Subtile& part);
  void store(const TileProgram::Access& output, Tile to, Tile from, const Subtile& part) const;

  const TileProgram& program_;
  const bool streaming_;
  Workspace workspace_;
  // Where each value of the present block is.
  std::byte** values_;
  std::int64_t position_ = 0;
};

}  // namespace nk::cpu
