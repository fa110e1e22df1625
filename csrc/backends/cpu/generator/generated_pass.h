#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cpu/generator/pass.h"

namespace nk::cpu {

// The set for which passes are generated. It is `none` where the interpreter runs them: with other
// instruction sets, on a system that forbids new code, or with NUMKERN_CPU_CODEGEN=0.
VectorSet generated_set();

// A pass as machine code, with the places of its operands. Equal passes share their code.
class GeneratedPass {
 public:
  // For each of the pass's operands.
  struct Place {
    // Its position among the addresses that `run` is given.
    int value;
    std::int64_t row_bytes;
    // 0 if it is uniform.
    std::int64_t column_bytes;
  };

  GeneratedPass(const Pass& pass, std::vector<Place> places);

  std::int64_t scratch_bytes() const;
  // `scratch` is aligned for the widest vector.
  void run(std::byte* const* values, std::byte* scratch, std::int64_t rows, std::int64_t columns,
           bool streaming) const;

 private:
  struct Code;

  static std::shared_ptr<const Code> code_for(const Pass& pass);
  std::byte* address(std::size_t operand, std::byte* const* values, std::int64_t row,
                     std::int64_t column) const;
  bool is_aligned(std::byte* const* values, std::int64_t row, std::int64_t column) const;

  std::shared_ptr<const Code> code_;
  std::vector<Place> places_;
  std::vector<std::int64_t> row_bytes_;
  // The operands that may stream.
  std::vector<std::size_t> streamed_;
  int lane_bytes_;
  VectorSet set_ = generated_set();
};

}  // namespace nk::cpu
