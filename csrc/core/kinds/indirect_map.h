#pragma once

#include <vector>

#include "core/kinds/map.h"

namespace nk {

// A map whose program takes some inputs from several arrays, or through indices. Only an optimised
// plan holds one, never a file.
// The outputs share one shape, with the axes in the first one's memory order and merged where every
// operand allows. Each input of the program is given by consecutive operands, in one of two ways:
//  - Pieces, the largest first. Each has the outputs' rank, and serves the box of their indices
//  that
//    starts at its origin. The boxes tile the outputs, so a lone piece is an ordinary input.
//  - A table and its indices, which choose along one more axis, the table's last, as a Gather's do.
//    A map that has a table has only lone pieces.
// An output may be the same elements as a piece, at the same indices.
struct IndirectMap {
  static constexpr std::string_view kSavedAs = "indirect_map";

  struct Source {
    enum class Role : std::uint8_t { piece, table, indices };

    Role role{};
    // Of the program.
    std::size_t input = 0;
    Dims origin;

    auto fields() const { return std::tie(role, input, origin); }
    bool operator==(const Source&) const = default;
  };
  // Positions among the input operands.
  struct Group {
    std::size_t first;
    std::size_t count;
    bool is_gathered;
  };

  Program program;
  // For each input operand.
  std::vector<Source> sources;

  // For each input of the program.
  std::vector<Group> groups() const;
  // For each axis, in rising order, the indices at which some piece begins or ends.
  std::vector<Dims> cuts(ConstOperands operands) const;
  // How many elements past its first one a piece would have the outputs' first index.
  std::int64_t shift_of(std::size_t source, const Operand& piece) const;

  std::string name() const;
  bool may_fault() const;
  double arithmetic(ConstOperands operands) const {
    return operands.outputs[0].size() * program.arithmetic();
  }

  void normalize(MutableOperands operands);
  void verify(const Verifier&) const { require(false, "it cannot be saved"); }

  auto fields() const { return std::tie(program, sources); }
  bool operator==(const IndirectMap&) const = default;
};

NK_SAVED_NAMES(IndirectMap, "program", "sources");
NK_SAVED_NAMES(IndirectMap::Source, "role", "input", "origin");
NK_SAVED_NAMES(IndirectMap::Source::Role, "piece", "table", "indices");

}  // namespace nk
