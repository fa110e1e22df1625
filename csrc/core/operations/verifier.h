#pragma once

#include <optional>
#include <vector>

#include "core/operations/operands.h"
#include "core/operations/program.h"
#include "core/support/error.h"

namespace nk {

// Throws a ValueError made of the parts, unless `holds`.
template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail<ValueError>(parts...);
}

void require_shape(const Operand& operand, const Dims& shape);

// The checks that kinds share, on an operation from a file. Each throws a ValueError.
struct Verifier {
  // Far above what one eager operation records, and within what every back end can compile.
  static constexpr std::size_t kMostInputs = 7;

  enum class Overlap : std::uint8_t { none, same_elements, other };

  // Not normalized.
  std::vector<Operand> outputs;
  std::vector<Operand> inputs;
  std::size_t scalars = 0;
  // Of each input with the outputs.
  std::vector<Overlap> overlaps;

  // Comes first, so that the other checks may index. Without `scalar_count`, a program reads them.
  void counts(std::size_t fewest_inputs, std::size_t most_inputs,
              std::optional<std::size_t> scalar_count = {}, std::size_t output_count = 1) const;
  void one_shape() const;
  // Gives that dtype.
  DType one_dtype() const;
  void one_float_dtype() const;
  void output_dtype(DType dtype) const;
  // With `in_place`, an input may be the same elements as the output.
  void apart(bool in_place) const;

  std::vector<DType> input_dtypes() const;
  // Gives the dtype of the program's one output.
  DType program(const Program& program, const std::vector<DType>& dtypes,
                bool has_index = false) const;
};

}  // namespace nk
