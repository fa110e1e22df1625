#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/workspace.h"

namespace nk::cpu {

// How an operand lies within a tile. Strides are in elements.
struct TileLayout {
  DType dtype;
  std::int64_t row_stride;
  std::int64_t column_stride;

  // Whether neighbours in memory are in different rows.
  bool is_transposed() const {
    return row_stride != 0 && std::abs(row_stride) < std::abs(column_stride);
  }
};

// A scalar program made ready to run over tiles. It runs one instruction at a time over a block of
// elements, keeping the values between them in registers: arrays that together fit the L1 cache.
class TileProgram {
 public:
  TileProgram() = default;
  // `operands` are the outputs, then the inputs. Tiles are at most `rows` by `columns`.
  TileProgram(const Program& program, std::span<const TileLayout> operands, std::int64_t rows,
              std::int64_t columns);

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
    // The output that may serve as its register.
    int output = kNone;
    // In the workspace.
    std::int64_t offset = 0;
    DType dtype{};
  };

  struct Scalar {
    int slot;
    DType dtype;
    std::int64_t offset;
  };

  void translate(const Program& program, bool packs_rows);
  void choose_direct_outputs();
  void allocate_registers(std::int64_t rows, std::int64_t columns, bool packs_rows);

  std::vector<Access> operands_;
  // Values are numbered: the block's position, the scalars, then the steps.
  std::vector<Scalar> scalars_;
  std::vector<Step> steps_;
  int first_step_ = 1;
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

 private:
  struct Block {
    std::int64_t row;
    std::int64_t column;
    std::int64_t rows;
    std::int64_t columns;
  };

  void run_block(std::byte* const* addresses, const Block& block);
  void store(const TileProgram::Access& output, Tile to, Tile from, const Block& block) const;

  const TileProgram& program_;
  const bool streaming_;
  Workspace workspace_;
  // Where each value of the present block is.
  std::byte** values_;
  std::int64_t position_ = 0;
};

}  // namespace nk::cpu
