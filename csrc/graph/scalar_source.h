#pragma once

#include <cstdint>
#include <tuple>

#include "core/dtype.h"
#include "core/scalar_bits.h"

// Internal: installed only because public classes name it.

namespace nk::graph {

// A kernel's scalar.
struct ScalarSource {
  enum class Kind : std::uint8_t {
    constant,
    // Symbol `source`, cast to `dtype`.
    symbol,
    // The halves of a Philox counter: `bits` blocks past where stream `source` stands at the call.
    counter_low,
    counter_high,
  };

  Kind kind = Kind::constant;
  DType dtype{};
  std::uint32_t source = 0;
  std::uint64_t bits = 0;

  static ScalarSource of(ScalarBits value) { return {.bits = value.bits}; }
  bool is_constant() const { return kind == Kind::constant; }
  auto fields() const { return std::tie(kind, dtype, source, bits); }
  bool operator==(const ScalarSource&) const = default;
};

}  // namespace nk::graph
